# frozen_string_literal: true

# The places where a Trace listens to the evaluator. Each is a plain call to super when none is running.
module Repair
  hook(Puppet::Pops::Evaluator::EvaluatorImpl) do
    def evaluate(target, scope)
      Repair.coverage&.ran(target)
      trace = Repair.trace or return super
      step = Trace::Step.new(ast: target)
      case target
      when Trace::MODEL::EppExpression then return trace.rendering(step, scope) { trace.within(step) { super } }
      when Trace::MODEL::RenderStringExpression, Trace::MODEL::RenderExpression
        return trace.within(step) { super }.tap { trace.template.parts << [step, scope['@epp'].last] }
      end
      trace.within(step) { super }
    end

    def get_variable_value(name, node, scope)
      trace = Repair.trace or return super
      trace.frame.name = name.to_s
      trace.frame.inputs = [trace.binding_of(scope, name.to_s)].compact
      trace.template&.reads&.push(trace.frame)
      super
    end

    def set_variable(name, value, node, scope)
      trace = Repair.trace or return super
      step = Trace::Step.new(kind: :bound, name: name, value: value, inputs: trace.frame.inputs.last(1))
      step.guards = trace.guards
      trace.bind(scope.effective_symtable(false), name, step)
      super
    end

    def create_local_scope_from(values, scope)
      trace = Repair.trace or return super
      arguments = trace.arguments
      Members.next_turn(trace.frame)
      super.tap do
        values.each_with_index do |(name, value), position|
          step = Members.bound(trace.frame, name, value, position.zero?)
          step ||= Trace::Step.new(kind: :bound, name: name, value: value, inputs: arguments)
          trace.bind(scope.effective_symtable(true), name, step)
        end
      end
    end
  end

  hook(Puppet::Parser::Resource) do
    def initialize(*)
      super
      Repair.trace&.declared(self)
    end
  end

  Puppet::Parser::Resource::Param.attr_reader :traced_frame, :traced_inputs

  hook(Puppet::Parser::Resource::Param) do
    def initialize(**)
      super
      @traced_frame = Repair.trace&.frame or return
      @traced_inputs = @traced_frame.ast.is_a?(Trace::MODEL::CallExpression) ? Repair.trace.arguments : @traced_frame.inputs.last(1)
    end
  end

  hook(Puppet::Resource::Type) do
    def evaluate_code(resource)
      Repair.trace ? Repair.trace.within(Trace::Step.new(kind: :body), detached: true) { super } : super
    end

    def set_resource_parameters(resource, scope)
      trace = Repair.trace or return super
      trace.entered(trace.frame, scope, resource)
      table = scope.effective_symtable(false)
      %w[title name].each { |name| trace.bind(table, name, trace.declarations[resource]) }
      arguments.each_key { |name| trace.bind(table, name, trace.parameter(resource, name)) }
      super
    end
  end
end
