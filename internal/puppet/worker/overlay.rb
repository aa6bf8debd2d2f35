# frozen_string_literal: true

module Repair
  # The files as one compile sees them: the disk, under text that is held in memory. It notes what is looked at.
  class Overlay
    # What one call looked at. Missing files are under the names that it used, and hosts are those that had no address.
    Looks = Struct.new(:files, :missing, :hosts) do
      def initialize
        super([], [], [])
      end
    end

    attr_reader :seen, :looks

    def initialize(code, environment, files)
      @root = "#{code['dir'].chomp('/')}/"
      @paths = Paths.new(code, environment)
      @files = (files || {}).to_h { |path, text| [locate(@root + path), text&.unpack1('m')] }
      @directories = (code['empty_directories'] || []).map { |path| locate(@root + path) }
      @seen = Set.new
      @noted = {}
      @on_disk = {}
    end

    def locate(path)
      @paths.locate(path.to_s)
    end

    def relative(path)
      path.to_s.start_with?('/') ? locate(path).delete_prefix(@root) : path&.to_s
    end

    def holds?(path)
      @files.key?(locate(path))
    end

    # Gives a missing file a text for the rest of the compile.
    def lend(path, text)
      @files[locate(path)] = text
    end

    def watching(looks)
      outer = @looks
      @looks = looks
      yield
    ensure
      @looks = outer
    end

    # A link may change as well as the file that it leads to, so both names count as read.
    def note(path, ending = '')
      @noted["#{path}\0#{ending}"] ||= locate(path).tap do |located|
        [File.expand_path(path), located].each { |name| @seen << (name.delete_prefix(@root) + ending) if name.start_with?(@root) }
      end
    end

    # The block asks the disk, under the name that it is given.
    def read(path, encoding = Encoding::UTF_8)
      located = note(path)
      @looks&.files&.push(located)
      return yield located unless @files.key?(located)

      (@files[located] or raise Errno::ENOENT, located).dup.force_encoding(encoding)
    rescue Errno::ENOENT
      @looks&.missing&.push(path.to_s)
      raise
    end

    def read_for_puppet(path, encoding = Encoding::UTF_8, &block)
      read(path, encoding) { |here| Watch.own(here, &block) }
    end

    def exist?(path)
      located = note(path)
      found = @files.key?(located) ? !@files[located].nil? : implies_directory?(located) || yield(located)
      @looks&.missing&.push(path.to_s) unless found
      found
    end

    # Puppet asks for some files hundreds of times. The repo is read-only to confined code.
    def on_disk?(located)
      located.start_with?(@root) ? @on_disk.fetch(located) { @on_disk[located] = yield } : yield
    end

    def implies_directory?(located)
      @directories.include?(located) || @files.any? { |name, text| text && name.start_with?("#{located}/") }
    end

    # Ruby goes through each directory in the order of its names.
    def glob(pattern, on_disk)
      directory = pattern[%r{\A[^*?\[\{]*(?:/|\z)}] or return on_disk
      located = directory == pattern ? note(pattern) : File.join(note(directory, '/'), pattern.delete_prefix(directory))
      Repair.ask('searched', "#{relative(directory)}/") unless directory == pattern
      held = @files.keys.select { |path| File.fnmatch?(located, path, File::FNM_PATHNAME | File::FNM_EXTGLOB) }
      added = held - on_disk.map { |path| locate(path) }
      all = added.empty? ? on_disk : (on_disk + added).sort_by { |path| locate(path).split('/') }
      all.reject { |path| holds?(path) && @files[locate(path)].nil? }
    end
  end

  def self.overlay
    compilation&.overlay
  end

  hook(Puppet::FileSystem.singleton_class) do
    def read(path, opts = {})
      Encrypted.source(path) || (Repair.overlay ? Repair.overlay.read_for_puppet(path) { |here| super(here, opts) } : super)
    end

    def read_preserve_line_endings(path)
      Repair.overlay ? Repair.overlay.read_for_puppet(path) { |here| super(here) } : super
    end

    def binread(path)
      Repair.overlay ? Repair.overlay.read_for_puppet(path, Encoding::BINARY) { |here| super(here) } : super
    end
  end

  hook(Puppet::FileSystem::PathPattern) do
    def glob
      pattern = pathname.to_s
      return super unless Repair.overlay
      return Repair.overlay.glob(pattern, super) unless pattern.match?(%r{\A/[^*?\[\{\\]*\z})

      # This is how Puppet finds a class. The Watch must not take it for a look past the patch.
      Repair.overlay.glob(pattern, Dir.glob(Watch::OWN + pattern).empty? ? [] : [pattern])
    end
  end
end
