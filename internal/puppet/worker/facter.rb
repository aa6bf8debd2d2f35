# frozen_string_literal: true

# Loading Facter takes a third of a small site's first compile, so that waits for a use which only it can serve.
module Facter
  autoload :Util, 'facter.rb'
  autoload :Core, 'facter.rb'

  class << self
    # This is false if it was loaded before.
    def load_library
      require 'facter.rb' # rubocop:disable Style/RedundantFileExtensionInRequire -- the hook below passes over the plain name
    end

    def const_missing(name)
      load_library ? const_get(name) : super
    end

    ruby2_keywords def method_missing(name, *arguments, &block)
      load_library ? public_send(name, *arguments, &block) : super
    end

    def respond_to_missing?(name, all)
      load_library && respond_to?(name, all)
    end
  end
end

module Repair
  # Many types and providers ask Facter by name. They stand for the agent's, and so get the node's facts.
  module AgentFacts
    def value(name)
      for_agent = (Watch.loading? || Names.as_agent) && Puppet.runtime[:facter].equal?(FACTS)
      known = FACTS.value(name) if for_agent
      return known unless known.nil?

      load_library
      super
    end
  end

  Facter.singleton_class.prepend(AgentFacts)

  hook(Object) do
    private

    def require(name)
      name == 'facter' && Watch.loading? ? false : super
    end
  end
end
