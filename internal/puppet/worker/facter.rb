# frozen_string_literal: true

# Loading Facter takes a tenth of a first compile, so that waits for a call which only it can answer.
module Facter
  def self.const_missing(name)
    require('facter') ? const_get(name) : super
  end

  def self.method_missing(name, *arguments, &block)
    require('facter') ? public_send(name, *arguments, &block) : super
  end
  singleton_class.send(:ruby2_keywords, :method_missing)

  def self.respond_to_missing?(name, all)
    require('facter') && respond_to?(name, all)
  end
end

module Repair
  # Many types and providers ask Facter by name. They stand for the agent's, and so get the node's facts.
  module AgentFacts
    def value(name)
      for_agent = (Watch.loading? || Names.as_agent) && Puppet.runtime[:facter].equal?(FACTS)
      known = FACTS.value(name) if for_agent
      return known unless known.nil?

      require 'facter'
      super
    end
  end

  Facter.singleton_class.prepend(AgentFacts)
end
