# frozen_string_literal: true

# Has providers read the live machine, and prints one line of JSON for each type. It calls no provider's setter, and runs no guard.
# Standard input has the cached catalog, and what to read of it.

require 'digest'
require 'tempfile'

module Repair
  FAILURES = [StandardError, ScriptError, SystemExit].freeze

  # What a provider says of one resource.
  class Reading
    # given are the resource's parameters in the catalog, or nil for an instance that the catalog lacks.
    def initialize(resource, given, secret_names)
      @resource = resource
      @given = given
      @secret_names = secret_names
      @current = retrieve
    end

    # Values are tried out only where the reading differs from the known one, since that takes time.
    def answer(salt, known)
      digest = Digest::SHA256.hexdigest(salt + JSON.generate(Repair.plain(@current.transform_values { |is| exposed(is) })))
      changed = known && !known.include?(digest)
      described = @current.to_h { |name, is| [name, describe(name, is, changed)] }
      properties = described.reject { |name, property| unset?(@current[name]) && !property[:managed] }
      { digest: digest, declared: !@given.nil?, absent: absent?(@current[:ensure]), properties: properties, provider: other_provider,
        removable: described.select { |name, property| unset?(@current[name]) && property[:settable] }.keys,
        declarable: changed && @given.nil? && declarable?(properties) }
    end

    private

    def retrieve
      @managed = @resource.properties.reject { |property| property.should.nil? }.map(&:name)
      current = @resource.retrieve_resource.to_hash
      return { ensure: current[:ensure] } if absent?(current[:ensure])

      names = @resource.class.properties.map(&:name)
      names.to_h { |name| [name, current.fetch(name) { retrieve_unmanaged(name) }] }
    end

    # A provider need not have a getter for what the catalog does not ask of it.
    def retrieve_unmanaged(name)
      @resource.newattr(name)&.retrieve
    rescue *FAILURES
      nil
    end

    def absent?(value)
      value.to_s == 'absent'
    end

    def unset?(value)
      value.nil? || absent?(value)
    end

    def exposed(value)
      value.is_a?(Puppet::Pops::Types::PSensitiveType::Sensitive) ? value.unwrap : value
    end

    def describe(name, current, changed)
      found = { managed: @managed.include?(name), secret: secret?(name, current), implied: implied?(name, current) }
      read = current.nil? ? 'absent' : Repair.plain(exposed(current))
      spellings = [spelled_like(@given && @given[name.to_s], read), read].uniq
      fitting = changed ? spellings.select { |spelling| in_sync?(name, spelling, current) }.first(1) : []
      found.update(value: (fitting + spellings).first, settable: !fitting.empty?)
      found[:allows_more] = in_sync?(name, found[:value], current + ['repair']) if found[:settable] && current.is_a?(Array)
      found[:managed] ? found.merge(wanted(name, current)) : found
    end

    # A provider says false of each flag that a declaration would leave out.
    def implied?(name, current)
      current.to_s == 'false' && !@managed.include?(name) && !@resource.class.attrclass(name).method_defined?(:default)
    end

    def wanted(name, current)
      property = @resource.property(name)
      by_default = @given && !@given.key?(name.to_s)
      { in_sync: quietly { property.safe_insync?(current) }, default: by_default ? exposed(property.should) : nil }
    end

    def secret?(name, current)
      property = @resource.property(name)
      @secret_names.include?(name.to_s) || !exposed(current).equal?(current) || property&.sensitive ||
        quietly { property.respond_to?(:is_sensitive) && property.is_sensitive }
    end

    # A kernel gives text where the code has a number, a Boolean or a list of them.
    def spelled_like(model, value)
      if value.is_a?(Array)
        items = value.map { |item| spelled_like(Array(model).first, item) }
        return items.one? && model && !model.is_a?(Array) ? items.first : items
      end
      case model
      when Integer then value.to_s.match?(/\A(0|-?[1-9]\d{0,17})\z/) ? value.to_i : value
      when true, false then { 'true' => true, 'false' => false }.fetch(value, value)
      else value
      end
    end

    # Whether the type takes this value in a manifest, and then leaves the current one alone.
    def in_sync?(name, value, current)
      quietly do
        property = @resource.class.attrclass(name).new(resource: @resource)
        property.should = value
        property.safe_insync?(current)
      end
    end

    # Defaults count too: they must not change what the declaration leaves out.
    def declarable?(properties)
      quietly do
        parameters = properties.reject { |_, property| property[:implied] }.transform_values { |property| property[:value] }
        parameters[:provider] = other_provider if other_provider
        declared = @resource.class.new(Puppet::Resource.new(@resource.class, @resource.title, parameters: parameters))
        declared.provider = @resource.provider if @resource.provider
        declared.properties.all? { |property| property.safe_insync?(@current[property.name]) }
      end
    end

    def other_provider
      provider = @resource.provider&.class
      provider.name if @given.nil? && provider && provider != @resource.class.defaultprovider
    end

    def quietly
      yield ? true : false
    rescue *FAILURES
      false
    end
  end

  # Reads the catalog's resources of one type, and the other instances that its providers list.
  class TypeReader
    # A type with one of these runs commands to decide whether to act, as exec does.
    GUARDS = %i[unless onlyif refreshonly].freeze

    def initialize(name, resources, request)
      @name = name
      @resources = resources
      @request = request
      @readings = {}
      @failures = {}
    end

    def answer
      @type = Puppet::Type.type(@name.downcase) or return { error: 'no plugin on this machine has the type', missing: true }
      return {} if @type.properties.empty? || GUARDS.any? { |guard| @type.validattr?(guard) }

      catalog = Puppet::Resource::Catalog.new
      declared = @resources.filter_map { |data| attempt(data['title']) { [declare(data, catalog), data.fetch('parameters', {})] } }
      prefetch(declared.map(&:first))
      declared.each { |resource, given| attempt(resource.title) { read(resource, given) } }
      listing = list(declared.map(&:first))
      listing.merge(resources: @readings, failures: @failures)
    rescue *FAILURES => e
      { error: complaint(e) }
    end

    private

    def attempt(title)
      yield
    rescue *FAILURES => e
      @failures[title] = complaint(e)
      nil
    end

    def complaint(error)
      secrets.reduce(error.message.scrub) { |text, secret| text.gsub(secret, '<redacted>') }.lines.first.to_s.strip[0, 200]
    end

    def secret_parameters
      @secret_parameters ||= @resources.flat_map do |data|
        marked = Array(data['sensitive_parameters'])
        data.fetch('parameters', {}).select { |name, value| marked.include?(name) || holds?(value, 'Sensitive') }.to_a
      end
    end

    def secrets
      secret_parameters.flat_map { |_, value| leaves(value) }.reject(&:empty?)
    end

    def leaves(value)
      value = value.values if value.is_a?(Hash)
      value.is_a?(Array) ? value.flat_map { |item| leaves(item) } : [value.to_s]
    end

    def holds?(value, rich_type)
      JSON.generate([value]).include?(%("__ptype":"#{rich_type}"))
    end

    # A deferred value would have to be computed, by a function that may do anything.
    def declare(data, catalog)
      parameters = data.fetch('parameters', {}).reject { |_, value| holds?(value, 'Deferred') }
      marked = Array(data['sensitive_parameters']) & parameters.keys
      resource = @type.new(Puppet::Resource.from_data_hash(data.merge('parameters' => parameters, 'sensitive_parameters' => marked)))
      raise 'none of its providers works on this machine' if resource.provider.nil? && !@type.providers.empty?

      catalog.add_resource(resource)
      resource
    end

    def prefetch(resources)
      resources.group_by { |resource| resource.provider.class }.each do |provider, group|
        provider.prefetch(group.to_h { |resource| [resource.name, resource] }) if provider.respond_to?(:prefetch)
      end
    end

    def read(resource, given)
      known = @request['known'] && [@request['known']["#{@name}[#{resource.title}]"]]
      @readings[resource.title] = Reading.new(resource, given, secret_parameters.map(&:first)).answer(@request['salt'], known)
    end

    def list(declared)
      names = declared.flat_map { |resource| [resource.name, resource.title] } + @failures.keys
      @type.instances.each do |instance|
        attempt(instance.title) { read(instance, nil) } unless names.include?(instance.name) || names.include?(instance.title)
      end
      { listed: true }
    rescue Puppet::DevError, NotImplementedError
      {} # Its providers cannot list.
    rescue *FAILURES => e
      { list_error: complaint(e) }
    end
  end

  # Gives each type a process and a deadline of its own.
  class Reader < Agent
    MAX_PROCESSES = 4

    def read(work, reply)
      environment = load_plugins
      Puppet.push_context(current_environment: environment, loaders: Puppet::Pops::Loaders.new(environment))
      catalog = work['catalog']
      resources = catalog.fetch('data', catalog)['resources'].group_by { |data| data['type'] }
      queue = Queue.new
      work['titles'].each { |name, titles| queue << [name, resources.fetch(name, []).select { |data| titles.include?(data['title']) }] }
      queue.close
      replying = Mutex.new
      threads = Array.new(MAX_PROCESSES) do
        Thread.new do
          while (name, declared = queue.pop)
            answer = in_process(work['seconds']) { TypeReader.new(name, declared, work).answer }
            replying.synchronize { reply.call(answer.merge(type: name, masterless: applied?)) }
          end
        end
      end
      threads.each(&:join)
    end

    private

    def in_process(seconds)
      Tempfile.create do |file|
        pid = fork do
          File.write(file.path, JSON.generate(Repair.plain(yield)))
          exit!
        end
        next JSON.parse(File.read(file.path)) if Process.detach(pid).join(seconds)

        Process.kill(:KILL, pid)
        { error: "its provider gave no answer in #{seconds} seconds" }
      end
    rescue JSON::ParserError
      { error: 'its provider crashed' }
    end
  end
end

Repair.serve { |request, options, reply| Repair::Reader.new(request, options).read(JSON.parse($stdin.read, max_nesting: false), reply) }
