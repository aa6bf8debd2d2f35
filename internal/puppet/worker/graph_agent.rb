# frozen_string_literal: true

module Repair
  # What an agent has and this machine lacks: its own providers, the types that come with it, and its deferred values.
  module Agent
    POSIX_PROVIDERS = %i[posix useradd groupadd systemd apt].freeze
    # The vendor's agent and Debian's packages keep the types that were once part of Puppet here.
    BUNDLED = '{/opt/puppetlabs/puppet/vendor_modules/*,/usr/share/puppet/modules/{*_core,mailalias}}/lib'

    # Resolving a deferred value would run its function here, not on the node. It becomes a token that passes for a path.
    # It is dropped, as a stand-in is, where the type takes no such text.
    def self.settle(resource)
      deferred = resource.to_hash.select { |_, value| within?(value) { |leaf| Plain.deferred?(leaf) } }
      deferred.each { |name, value| resource[name] = Plain.deferred?(value) ? "/#{Plain.value(value)}" : Plain.value(value) }
      made_up = deferred.keys | stood_in(resource)
      begin
        resource.to_ral unless made_up.empty?
      rescue Puppet::ResourceError => e
        refused = made_up.find { |name| e.message.start_with?("Parameter #{name} failed") } or raise
        [made_up, resource].each { |parameters| parameters.delete(refused) }
        retry
      end
    end

    def self.stood_in(resource)
      return [] unless Repair.stand_ins.any?

      resource.to_hash.select { |_, value| within?(value) { |leaf| Repair.stand_ins.entry_of(leaf) } }.keys
    end

    def self.within?(value, &test)
      value = value.to_a if value.is_a?(Hash)
      value.is_a?(Array) ? value.any? { |item| within?(item, &test) } : test.call(value)
    end

    # Puppet's own choice searches this machine for each provider's commands.
    def self.provider(type)
      all = type.providers.sort.map { |name| type.provider(name) }
      all.select(&:default?).max_by(&:specificity) ||
        POSIX_PROVIDERS.filter_map { |name| type.provider_hash[name] }.first || all.first
    end
  end

  # Puppet looks here last, as it does with its own vendored modules.
  $LOAD_PATH.concat(Dir.glob(Agent::BUNDLED) - $LOAD_PATH)

  hook(Puppet::Type.singleton_class) do
    def defaultprovider
      Repair.compilation ? Repair.compilation.providers[self] : super
    end
  end
end
