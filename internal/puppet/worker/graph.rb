# frozen_string_literal: true

module Repair
  # The graph that an agent would build: relationships, autorequires and containment.
  class Graph
    # A digest of all that the graph is built from, so that a patch to nothing but files' text needs no new one.
    def self.shape(compiled, exported, request)
      resources = compiled.resources.reject(&:virtual?).zip(exported).map do |resource, plain|
        [resource.ref, resource.tags.to_a, plain[:params].to_h { |name, value| [name, (value if shapes?(resource, plain, name))] }]
      end
      containment = compiled.edges.map { |edge| [edge.source.ref, edge.target.ref] }
      Digest::SHA256.hexdigest(JSON.generate([request.values_at('code', 'node'), resources, containment], max_nesting: false))
    end

    def self.shapes?(resource, plain, name)
      return name == 'name' || Puppet::Type.metaparam?(name) unless plain[:native]

      !(name == 'content' && plain.dig(:content, :bytes) && resource[:content].is_a?(String))
    end

    def initialize(compiled)
      catalog = compiled.to_resource
      as_agent { catalog.resources.each { |resource| Agent.settle(resource) } }
      @catalog = as_agent { catalog.to_ral }
      @catalog.host_config = false
      @names = {}.compare_by_identity
    end

    def edges
      @catalog.resources.each { |resource| name(resource) }
      graph = as_agent { @catalog.relationship_graph }
      ends = graph.edges.map { |edge| [vertex(edge.source), vertex(edge.target), !edge.callback.nil?] }
      ends.uniq.reject { |from, to| from == to && @generators.include?(from) }.sort_by(&:to_s)
          .map { |from, to, refresh| { from: from, to: to, refresh: refresh } }
    end

    private

    def name(resource)
      @generators ||= Set.new
      # A type may give itself another title than the catalog has, as sshkey does.
      title = Puppet::Type.instance_method(:title).bind_call(resource)
      @names[resource] = resource.is_a?(Puppet::Type::Component) ? resource.ref : "#{resource.type.capitalize}[#{title}]"
      generate(resource) if resource.type == :concat_file
    end

    # Other types' generators read the machine. The file that concat makes counts as the concat_file itself.
    def generate(resource)
      prioritizer = Puppet::Graph::SequentialPrioritizer.new
      Puppet::Transaction::AdditionalResourceGenerator.new(@catalog, nil, prioritizer).generate_additional_resources(resource)
      file = @catalog.resource(:file, resource[:path])
      @generators << (@names[file] = @names[resource]) if file && !@names.key?(file)
    end

    def vertex(resource)
      return @names.fetch(resource) unless resource.type == :whit

      resource[:name].sub(/\Aadmissible_/, 'start ').sub(/\Acompleted_/, 'end ')
    end

    # Some types refuse parameters that only root could apply, or resolve the host names in them.
    def as_agent
      Names.as_agent = true
      Puppet.features.define_singleton_method(:root?) { true }
      yield
    rescue TypeError, NoMethodError => e
      raise Puppet::Error, "Failed to apply catalog: #{e.message}" # As the agent says, when a type's validation crashes.
    ensure
      Names.as_agent = false
      Puppet.features.define_singleton_method(:root?) { Process.uid.zero? }
    end
  end
end
