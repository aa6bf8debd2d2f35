# frozen_string_literal: true

module Repair
  # What a server has and a workstation lacks: the eyaml key, and the node's own providers and deferred values.
  module StandIns
    ENCRYPTED = /ENC\[[^\]]*\]/.freeze
    EYAML = <<~RUBY
      Puppet::Functions.create_function(:eyaml_lookup_key) do
        def eyaml_lookup_key(key, options, context)
          data = context.cached_value(nil) || context.cache(nil, call_function('yaml_data', options.slice('path'), context))
          context.not_found unless data.key?(key)
          context.interpolate(::Repair::StandIns.conceal(data[key], key, options['path']))
        end
      end
    RUBY
    POSIX_PROVIDERS = %i[posix useradd groupadd systemd apt].freeze

    def self.source(path)
      EYAML.dup if path.to_s.end_with?('/puppet/functions/eyaml_lookup_key.rb')
    end

    # Encrypted values are never decrypted, even where the key is at hand.
    def self.conceal(value, key, path)
      case value
      when Hash then value.transform_values { |item| conceal(item, key, path) }
      when Array then value.map { |item| conceal(item, key, path) }
      when ENCRYPTED
        Repair.compilation.notes << "#{key} in #{Repair.overlay.relative(path)} is encrypted; a placeholder stood in for it"
        value.gsub(ENCRYPTED) { |block| Repair.compilation.token('sensitive', block.gsub(/\s/, '')) }.chomp
      else value
      end
    end

    # Resolving a deferred value would run its function here, not on the node. It becomes a token that passes for a path,
    # and is dropped where the type takes no such text.
    def self.settle(resource)
      deferred = resource.to_hash.select { |_, value| deferred_within?(value) }
      deferred.each { |name, value| resource[name] = Plain.deferred?(value) ? "/#{Plain.value(value)}" : Plain.value(value) }
      begin
        resource.to_ral unless deferred.empty?
      rescue Puppet::ResourceError => e
        refused = deferred.keys.find { |name| e.message.start_with?("Parameter #{name} failed") } or raise
        [deferred, resource].each { |parameters| parameters.delete(refused) }
        retry
      end
    end

    def self.deferred_within?(value)
      value = value.to_a if value.is_a?(Hash)
      value.is_a?(Array) ? value.any? { |item| deferred_within?(item) } : Plain.deferred?(value)
    end

    # Puppet's own choice searches this machine for each provider's commands.
    def self.provider(type)
      all = type.providers.sort.map { |name| type.provider(name) }
      all.select(&:default?).max_by(&:specificity) ||
        POSIX_PROVIDERS.filter_map { |name| type.provider_hash[name] }.first || all.first
    end
  end

  hook(Puppet::Type.singleton_class) do
    def defaultprovider
      Repair.compilation ? Repair.compilation.providers[self] : super
    end
  end
end
