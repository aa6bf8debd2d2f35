# frozen_string_literal: true

module Repair
  # The files as one compile sees them: the disk, under text that is held in memory. It notes what is looked at.
  class Overlay
    attr_reader :seen

    def initialize(root, files)
      @root = "#{root.chomp('/')}/"
      @files = (files || {}).to_h { |path, text| [@root + path, text&.unpack1('m')] }
      @seen = Set.new
    end

    def relative(path)
      path&.to_s&.delete_prefix(@root)
    end

    def covers?(path)
      path.start_with?(@root)
    end

    def holds?(path)
      @files.key?(File.expand_path(path.to_s))
    end

    def note(path)
      path = File.expand_path(path.to_s) + (path.to_s.end_with?('/') ? '/' : '')
      @seen << relative(path) if path.start_with?(@root)
      path
    end

    # The block asks the disk.
    def read(path, encoding = Encoding::UTF_8)
      path = note(path)
      return yield unless @files.key?(path)

      (@files[path] or raise Errno::ENOENT, path).dup.force_encoding(encoding)
    end

    def exist?(path)
      path = note(path)
      @files.key?(path) ? !@files[path].nil? : yield || implies_directory?(path)
    end

    def implies_directory?(path)
      @files.any? { |name, text| text && name.start_with?("#{path}/") }
    end

    def glob(pattern, on_disk)
      fixed = pattern[/\A[^*?\[{]*/]
      note(fixed == pattern ? pattern : fixed.sub(%r{[^/]*\z}, ''))
      held = @files.keys.select { |path| File.fnmatch?(pattern, path, File::FNM_PATHNAME | File::FNM_EXTGLOB) }
      return on_disk if held.empty?

      (on_disk | held).reject { |path| @files.key?(path) && @files[path].nil? }.sort
    end
  end

  def self.overlay
    compilation&.overlay
  end

  hook(Puppet::FileSystem.singleton_class) do
    def read(path, opts = {})
      StandIns.source(path) || (Repair.overlay ? Repair.overlay.read(path) { super } : super)
    end

    def read_preserve_line_endings(path)
      Repair.overlay ? Repair.overlay.read(path) { super } : super
    end

    def binread(path)
      Repair.overlay ? Repair.overlay.read(path, Encoding::BINARY) { super } : super
    end

    def exist?(path)
      Repair.overlay ? Repair.overlay.exist?(path) { super } : super
    end

    def directory?(path)
      super || Repair.overlay&.implies_directory?(path.to_s) || false
    end
  end

  hook(Puppet::FileSystem::PathPattern) do
    def glob
      Repair.overlay ? Repair.overlay.glob(pathname.to_s, super) : super
    end
  end

  hook(Puppet::Pops::Lookup::ResolvedLocation) do
    def exist?
      location.is_a?(Pathname) && Repair.overlay ? Repair.overlay.exist?(location) { super } : super
    end
  end

  hook(Puppet::Pops::Lookup::HieraConfig) do
    # A glob that matches nothing still names a place where a file could be made.
    def expand_globs(datadir, globs, invocation)
      globs.flat_map do |glob|
        pattern = (datadir + interpolate(glob, invocation, false)).to_s
        paths = Repair.overlay.glob(pattern, super(datadir, [glob], invocation).map(&:to_s))
        found = !paths.empty?
        paths = [pattern.sub('**/', '').sub('*', 'settings')].grep_v(/[*?\[{]/) unless found
        paths.map { |path| Puppet::Pops::Lookup::ResolvedLocation.new(glob, Pathname.new(path), found) }
      end
    end
  end
end
