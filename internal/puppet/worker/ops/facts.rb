# frozen_string_literal: true

module Repair
  # Facter asks a metadata service on the network for these.
  CLOUD_FACTS = %w[ec2_metadata ec2_userdata az_metadata gce cloud].freeze

  # Real Facter runs in a child, so that nothing of this machine reaches a later compile.
  OPS['local_node'] = lambda do |request|
    reader, writer = IO.pipe
    child = fork do
      Puppet.runtime[:facter] = Puppet::FacterImpl.new
      hook(Facter::FactLoader) do
        def block_facts(facts, options)
          super.reject { |fact| CLOUD_FACTS.include?(fact.name.split('.').first) }
        end
      end
      Puppet.initialize_facts
      # A confined Facter cannot find these itself.
      request.dig('node', 'facts')&.each { |name, known| Facter.add(name, weight: 100_000) { setcode { known } } }
      Puppet.settings.send(:unsafe_flush_cache)
      Compilation.new(request).within do |compilation|
        facts = Puppet::Node::Facts.indirection.find(Puppet[:certname], environment: compilation.environment)
        writer.write(JSON.generate(certname: facts.name, facts: Plain.value(facts.values),
                                   modulepath: compilation.environment.modulepath))
      end
    ensure
      exit!
    end
    writer.close
    reply = reader.read
    Process.wait(child)
    reply.empty? ? raise(BadInput, 'Facter could not gather the facts of this machine') : JSON.parse(reply)
  ensure
    reader.close
  end

  # A server's cache of facts tags its YAML with Ruby classes, which are dropped here and never instantiated.
  OPS['facts_yaml'] = lambda do |request|
    text = request['text'].gsub(%r{!ruby/\S+}, '')
    DataLimits.check(text, nil)
    JSON.parse(JSON.generate(YAML.safe_load(text, permitted_classes: [Symbol, Time, Date]), allow_nan: true))
  rescue Psych::Exception, JSON::JSONError, SystemStackError => e
    raise BadInput, e.message
  end
end
