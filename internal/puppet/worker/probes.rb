# frozen_string_literal: true

module Repair
  # Values that one compile takes in place of those that the code gives.
  class Probes
    def initialize(probes)
      @by_place = (probes || []).group_by { |probe| probe.values_at('resource', 'key', 'offset', 'beside').compact.first }
    end

    def give(resource)
      @by_place[resource.ref]&.each do |probe|
        resource[probe['name']] = kept(resource[probe['name']], probe['value']) if probe['name']
      end
    end

    def for_key(key)
      probe = @by_place[key]&.first or return yield
      found = nil
      catch(:no_such_key) { found = yield }
      kept(found, probe['value'])
    end

    def for_expression(ast, value)
      probe = @by_place[ast.offset]&.find { |one| one['length'] == ast.length && one['file'] == Repair.overlay.relative(ast.file) }
      probe ? kept(value, probe['value']) : value
    end

    def declare_beside(model, scope)
      @by_place[model.ref]&.select { |probe| probe['beside'] }&.each do |probe|
        probe['value'].each do |title, arguments|
          given = arguments.map { |name, value| Puppet::Parser::Resource::Param.new(name: name, value: kept(model[name], value)) }
          Puppet::Pops::Evaluator::Runtime3ResourceSupport.create_resources(
            model.file, model.line, scope, false, false, model.type.downcase, [title], given
          )
        end
      end
    end

    def any?
      !@by_place.empty?
    end

    private

    # JSON has no secrets, references or types, so whatever a probe leaves as it was is taken from the real value.
    def kept(real, probed)
      return real if Plain.value(real) == probed
      return probed.to_h { |key, item| [key, kept(real[key], item)] } if probed.is_a?(Hash) && real.is_a?(Hash)
      return probed unless probed.is_a?(Array) && real.is_a?(Array)

      known = real.to_h { |item| [Plain.value(item), item] }
      probed.each_with_index.map { |item, index| known.fetch(item) { kept(real[index], item) } }
    end
  end

  def self.probes
    compilation.probes if compilation&.probes&.any?
  end

  hook(Puppet::Resource::Type) do
    def set_resource_parameters(resource, scope)
      Repair.probes&.give(resource)
      super
    end
  end

  hook(Puppet::Pops::Lookup::LookupAdapter) do
    def lookup(key, invocation, merge)
      Repair.probes ? Repair.probes.for_key(key) { super } : super
    end
  end

  hook(Puppet::Parser::Compiler) do
    def add_resource(scope, resource)
      super.tap { Repair.probes&.declare_beside(resource, scope) }
    end
  end

  hook(Puppet::Pops::Evaluator::EvaluatorImpl) do
    %w[LiteralValue LiteralList LiteralHash CallNamedFunctionExpression].each do |kind|
      define_method("eval_#{kind}") do |node, scope|
        value = super(node, scope)
        Repair.probes ? Repair.probes.for_expression(node, value) : value
      end
    end
  end
end
