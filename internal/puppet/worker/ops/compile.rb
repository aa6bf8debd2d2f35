# frozen_string_literal: true

module Repair
  # A compiled catalog as plain data.
  class Export
    CONTAINERS = %w[Class Stage Node].freeze

    def initialize(resources)
      @resources = resources
      @contents = Contents.new(@resources)
    end

    def resources
      @resources.map do |resource|
        { type: resource.type, title: Plain.value(resource.title.to_s), name: name(resource), native: native?(resource),
          params: params(resource), container: resource.scope&.resource&.ref, file: Repair.overlay.relative(resource.file),
          line: resource.line, content: @contents.of(resource) }
      end
    end

    private

    def native?(resource)
      !CONTAINERS.include?(resource.type) && resource.builtin_type?
    end

    def name(resource)
      return resource.title.to_s unless native?(resource)

      keys = resource.resource_type.key_attributes
      key = resource.type == 'Concat_file' ? :path : keys.find { |candidate| candidate == :name } || keys.first
      name = Plain.value(Plain.parameter(resource, key) || resource[key] || resource.title).to_s
      %w[File Concat_file].include?(resource.type) ? Pathname.new(name).cleanpath.to_s : name
    end

    def params(resource)
      resource.parameters.keys.to_h { |name| [name.to_s, Plain.value(Plain.parameter(resource, name))] }.compact
    end
  end

  def self.exported(catalog)
    offered = catalog.resources.select(&:exported?)
    Export.new(offered).resources.zip(offered).map { |plain, resource| plain.merge(tags: resource.tags.to_a) }
  end

  OPS['compile'] = lambda do |request|
    Repair.coverage = Coverage.new if request['graph']
    Compilation.new(request).within do |compilation|
      Repair.trace = Trace.new if request['trace'] || request['keep_trace']
      compilation.compile do |catalog|
        trace = Repair.trace
        Repair.trace = nil
        Repair.kept_trace = KeptTrace.new(compilation, Puppet.lookup(:global_scope).compiler, trace, catalog) if request['keep_trace']
        compilation.masks&.settle(catalog.resources)
        compilation.secrets.settle(catalog.resources)
        resources = Export.new(catalog.resources.reject(&:virtual?)).resources
        shape = (Graph.shape(catalog, resources, request) if request['graph'])
        { certname: request['node']['certname'], resources: resources,
          exported: exported(catalog), collects: compilation.collects.sort,
          shape: shape, edges: (Graph.new(catalog).edges if shape && shape != request['known_shape']),
          provenance: (Provenance.new(trace, catalog).export(request['trace']) if request['trace']),
          unrun: Repair.coverage&.unrun, queries: compilation.queries.to_a, keys: compilation.keys&.map { |key| Plain.text(key) },
          read: compilation.overlay.seen.sort, notes: compilation.notes.to_a, mask_use: compilation.masks&.export, **compilation.lacking }
      end
    end
  ensure
    Repair.trace = nil
    Repair.coverage = nil
  end
end
