# frozen_string_literal: true

module Repair
  # Encrypted values are never decrypted, even where the key is available.
  module Encrypted
    BLOCK = /ENC\[[^\]]*\]/.freeze
    FUNCTION = <<~RUBY
      Puppet::Functions.create_function(:eyaml_lookup_key) do
        def eyaml_lookup_key(key, options, context)
          data = context.cached_value(nil) || context.cache(nil, call_function('yaml_data', options.slice('path'), context))
          context.not_found unless data.key?(key)
          context.interpolate(::Repair::Encrypted.conceal(data[key], "\#{key} in \#{::Repair.overlay.relative(options['path'])}"))
        end
      end
    RUBY

    def self.source(path)
      FUNCTION.dup if path.to_s.end_with?('/puppet/functions/eyaml_lookup_key.rb')
    end

    def self.conceal(value, name)
      case value
      when Hash then value.transform_values { |item| conceal(item, name) }
      when Array then value.map { |item| conceal(item, name) }
      when BLOCK then value.gsub(BLOCK) { |block| Repair.stand_ins.add('encrypted', name, block.gsub(/\s/, '')).token }.chomp
      else value
      end
    end
  end

  # A key that the code cannot do without, and that no level here has, is taken to be in a level that only the server has.
  hook(Puppet::Pops::Lookup.singleton_class) do
    def lookup(name, type, default, has_default, merge, invocation) # rubocop:disable Metrics/ParameterLists -- Puppet's own
      interpolated = has_default && default == '' && Puppet::Pops::Lookup::Invocation.current
      return super if block_given? || (has_default && !interpolated)

      super(name, type, nil, false, merge, invocation) do
        next interpolated ? default : fail_lookup([*name]) if Repair.compilation.hierarchy.absent.empty?

        entry = Repair.stand_ins.add('key', [*name].first)
        type ? entry.token : Repair.stand_ins.untyped(entry)
      end
    end

    def assert_type(subject, type, value)
      super(subject, type, Repair.stand_ins.fit(value, type))
    end
  end

  hook(Puppet::Resource::Type) do
    def inject_external_parameters(resource, scope)
      super
      lacking = type == :hostclass ? arguments.select { |key, default| default.nil? && !resource.parameters.key?(key.to_sym) } : {}
      return if lacking.empty? || Repair.compilation.hierarchy.absent.empty?

      lacking.each_key do |key|
        entry = Repair.stand_ins.add('key', "#{name}::#{key}")
        entry.file = Repair.overlay.relative(file)
        entry.line = line
        resource[key.to_sym] = argument_types[key] ? entry.token : Repair.stand_ins.untyped(entry)
      end
    end

    def validate_resource_hash(resource, values)
      return super unless Repair.stand_ins.any?

      values.each do |key, value|
        fitted = Repair.stand_ins.fit(value, argument_types[key])
        values[key] = resource.parameters[key.to_sym].value = fitted unless fitted.equal?(value)
      end
      super
    end
  end
end
