# frozen_string_literal: true

module Repair
  # Watches Hiera lay out its levels, to learn which of them only the server has.
  class Hierarchy
    def initialize
      @missing = Set.new
      @absent = []
    end

    # A level's directory is named if it holds nothing, and else each file that the repo lacks.
    def note(datadir, locations)
      overlay = Repair.overlay
      return @missing << overlay.relative(datadir) if !File.directory?(datadir) || Dir.empty?(Watch::OWN + datadir.to_s)

      @missing.merge(locations.reject(&:exist?).map { |location| overlay.relative(location) }.grep_v(%r{\A/}))
    end

    def absent
      @absent |= Repair.ask('server_only', @missing.to_a) unless @missing.empty?
      @missing.clear
      @absent
    end
  end

  hook(Puppet::Pops::Lookup::LookupAdapter) do
    def lookup(key, _invocation, _merge)
      Repair.compilation.keys&.merge([key.to_s, key.to_s[/[^.]*/]])
      super
    end

    def global_hiera_config_path
      code = Repair.compilation.request['code']
      code['hiera_config'] ? Pathname.new(File.expand_path(code['hiera_config'], code['dir'])) : super
    end
  end

  hook(Puppet::Pops::Lookup::HieraConfig) do
    def configured_data_providers(invocation, layer, *)
      @of_module = !layer.module_name.nil?
      super
    end

    def resolve_paths(datadir, *rest)
      located(datadir) { |here| with_marks { super(here, *rest) } }
    end

    def expand_mapped_paths(datadir, *rest)
      located(datadir) { |here| super(here, *rest) }
    end

    # A glob that matches nothing still names a place where a file could be made.
    def expand_globs(datadir, globs, invocation)
      located(datadir) do |here|
        globs.flat_map do |glob|
          pattern = with_marks { [here + interpolate(glob, invocation, false)] }.first.to_s
          paths = Repair.overlay.glob(pattern, with_marks { super(here, [glob], invocation) }.map(&:to_s))
          found = !paths.empty?
          paths = [pattern.sub('**/', '').sub('*', 'settings')].grep_v(/[*?\[{]/) unless found
          paths.map { |path| Puppet::Pops::Lookup::ResolvedLocation.new(glob, Pathname.new(path), found) }
        end
      end
    end

    private

    # A masked value gives a path at which there is no file. The Go side knows which nodes have one there.
    def with_marks
      masks = Repair.compilation.masks or return yield
      masks.in_path = true
      yield.each { |location| masks.note_place(location.to_s) }
    ensure
      masks&.in_path = false
    end

    def located(datadir)
      here = Pathname.new(Repair.overlay.note(datadir))
      yield(here).tap { |locations| Repair.compilation.hierarchy.note(here, locations) if config_path && !@of_module }
    end
  end
end
