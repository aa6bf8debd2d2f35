# frozen_string_literal: true

module Repair
  # The values of one compile that are secret by where they came from. Each leaves the worker as a token, wherever it stands.
  class Secrets
    # Puppet's own functions, which give the same here as on the agent.
    PURE = %w[inline_epp epp sprintf join unwrap].freeze
    TOKEN = /<(?:sensitive|deferred) \h+>/.freeze

    def initialize(compilation)
      @compilation = compilation
      @values = Set.new
      @private_places = {}
      @contents = {}.compare_by_identity
    end

    def add(value)
      case value
      when String then @values << value
      when Array then value.each { |item| add(item) }
      when Hash then value.each_value { |item| add(item) }
      end
      value
    end

    def private_level?(name, path)
      @private_places.fetch([name, path]) do |key|
        @private_places[key] = Repair.ask('private_level', [name, @compilation.overlay.relative(path)])
      end
    end

    # Decides, once all is evaluated, which values are hidden. A file's Sensitive text is opened, and hides only the secrets in it.
    def settle(resources)
      resources.each { |resource| open_content(resource) }
      opened = @contents.values
      titles = resources.map(&:title).join("\n").b
      candidates = @values.select { |text| text.valid_encoding? && !opened.include?(text) && !titles.include?(text.b) }.grep_v(TOKEN)
      telling = candidates.empty? ? [] : Repair.ask('telling', candidates.map(&:chomp))
      @pattern = Regexp.union(telling.sort_by { |text| -text.size }) unless telling.empty?
    end

    def conceal(text)
      return text unless @pattern && text.valid_encoding? && text.encoding == Encoding::UTF_8

      text.gsub(@pattern) { |found| @compilation.token('sensitive', found.inspect) }
    end

    # The text of a Sensitive or deferred content, or else the value as it is.
    def opened(value)
      @contents.fetch(value) { value.is_a?(Plain::SENSITIVE) && @contents.value?(value.unwrap) ? value.unwrap : value }
    end

    private

    def open_content(resource)
      given = Plain.parameter(resource, :content) if %w[File Concat_fragment].include?(resource.type)
      text = evaluated(given, resource.scope) unless given.nil? || given.is_a?(String)
      text = text.unwrap while text.is_a?(Plain::SENSITIVE)
      # One word alone is the secret itself.
      @contents[given] = text if text.is_a?(String) && text.b.gsub(TOKEN, '').strip.match?(/[\s=:]/n) && !text.b.include?('PRIVATE KEY')
    rescue Puppet::Error, ArgumentError
      nil
    end

    def evaluated(value, scope, nested: false)
      case value
      when Array then value.map { |item| evaluated(item, scope, nested: true) }
      when Hash then value.transform_values { |item| evaluated(item, scope, nested: true) }
      when Plain::SENSITIVE then Plain::SENSITIVE.new(evaluated(value.unwrap, scope, nested: nested))
      else Plain.deferred?(value) ? called(value, scope, nested) : value
      end
    end

    def called(deferred, scope, nested)
      return scope.call_function(deferred.name, evaluated(deferred.arguments || [], scope)) if PURE.include?(deferred.name)

      Plain.value(deferred) if nested
    end
  end

  hook(Plain::SENSITIVE) do
    def initialize(value)
      Repair.compilation&.secrets&.add(value)
      super
    end
  end

  hook(Puppet::Pops::Lookup::Invocation) do
    def with(kind, subject)
      outer = @level
      @level = subject if kind == :data_provider
      path = subject.location if kind == :location && @level && !@level.module_name && top_key.to_s != 'lookup_options'
      found = super
      path.is_a?(Pathname) && Repair.compilation.secrets.private_level?(@level.name, path) ? Repair.compilation.secrets.add(found) : found
    ensure
      @level = outer
    end
  end
end
