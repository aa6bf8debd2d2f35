# frozen_string_literal: true

module Repair
  # The levels that each lookup went through, each with the file that holds, or would hold, that key.
  class Levels
    LOOKUP = Puppet::Pops::Lookup
    Level = Struct.new(:name, :file, :pattern, :backend, :module)

    # Those of the global and the environment's layer, first to last.
    attr_reader :shared

    def initialize
      @shared = Set.new
      @opened = {}
      @names_file = Hash.new { |known, path| known[path] = path.extname.empty? ? path.file? : !path.directory? }
    end

    # A miss throws, so only a hit comes back from the block.
    def visit(step, provider, location, key, &block)
      looks = Overlay::Looks.new
      found = false
      Repair.overlay.watching(looks, &block).tap { found = true }
    ensure
      level = level_of(provider, location, key, looks)
      @shared << level if level && !provider.module_name
      if level && step.kind == :lookup && key != LOOKUP::LOOKUP_OPTIONS
        step.details[:levels] << level
        step.details[:hits] << level.file if found
      end
    end

    private

    def level_of(provider, location, key, looks)
      path = location&.location
      file = path.is_a?(Pathname) && @names_file[path] ? path : opened([provider.name, location.to_s], key, looks)
      name = [provider.name[/"(.*)"/, 1] || provider.name, *provider.module_name].join(' of the module ')
      file && Level.new(name, Repair.overlay.relative(file), location&.original_location.to_s, provider.function_name, provider.module_name)
    end

    # A site's own back end chooses its file. It may do so for each key, and it may read the file only once.
    def opened(level, key, looks)
      by_key = (@opened[level] ||= {})
      files = (looks.missing + looks.files).grep(Call::DATA_FILE).grep_v(%r{/(?:metadata\.json|hiera\.yaml)\z})
      by_key[key] ||= files.last unless files.empty?
      by_key.fetch(key) { by_key.values.first if by_key.values.uniq.size == 1 }
    end
  end

  hook(Puppet::Pops::Lookup::LookupAdapter) do
    def lookup(key, invocation, merge)
      trace = Repair.trace or return super
      step = Trace::Step.new(kind: :lookup, name: key)
      step.details = { hits: [], levels: [] }
      trace.lookups[key] ||= step
      trace.within(step) { super }
    end

    def do_lookup(key, invocation, merge)
      Repair.trace.frame.details[:merge] = merge if Repair.trace&.frame&.kind == :lookup
      super
    end
  end

  hook(Puppet::Pops::Lookup::Invocation) do
    def with(kind, subject)
      trace = Repair.trace or return super
      outer = @traced_provider
      @traced_provider = subject if kind == :data_provider
      pathless = subject.is_a?(Puppet::Pops::Lookup::FunctionProvider) && subject.locations == [nil]
      return super unless kind == :location || pathless

      trace.levels.visit(trace.frame, @traced_provider, (subject unless pathless), top_key.to_s) { super }
    ensure
      @traced_provider = outer
    end
  end
end
