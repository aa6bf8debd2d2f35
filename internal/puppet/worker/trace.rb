# frozen_string_literal: true

module Repair
  # Watches an evaluation and keeps, for every value, the values that it was made from.
  class Trace
    MODEL = Puppet::Pops::Model

    # One evaluated expression, or a step that has no syntax of its own (kind says which).
    class Step
      attr_accessor :ast, :kind, :name, :value, :inputs, :parent, :parts, :reads, :arguments, :guards, :details, :files, :turn, :turns

      def initialize(ast: nil, kind: nil, name: nil, value: nil, inputs: [])
        @ast = ast
        @kind = kind
        @name = name
        @value = value
        @inputs = inputs
      end
    end

    attr_reader :frame, :template, :bodies, :lookups, :levels, :declarations, :origins, :parameters

    def initialize
      @frame = Step.new
      @bindings = {}.compare_by_identity
      @declarations = {}.compare_by_identity
      @parameters = {}.compare_by_identity
      @bodies = []
      @lookups = {}
      @read_by = {}
      @levels = Levels.new
    end

    # Runs the block as step, which becomes an input of the step around it unless detached.
    def within(step, detached: false)
      step.parent = @frame
      @frame = step
      step.value = yield
    ensure
      @frame = step.parent
      @frame.inputs << step unless detached
    end

    # Notes a class, define or template that is about to run, with what its names stand for.
    def entered(step, scope, resource = nil)
      resource ||= Enumerator.produce(@frame, &:parent).find { |outer| outer.nil? || outer.kind == :body }&.details&.[](:resource)
      step.details = { resource: resource, scope: scope, table: scope.effective_symtable(true) }
      @bodies << step
    end

    def rendering(step, scope)
      entered(step, scope)
      outer = @template
      @template = step
      step.parts = []
      step.reads = []
      yield
    ensure
      @template = outer
    end

    def bind(table, name, step)
      (@bindings[table] ||= {})[name] = step
    end

    # Follows Puppet's rules of scope to the step that gave a variable its value.
    def binding_of(scope, name, innermost = nil)
      owner, qualified, name = name.rpartition('::')
      innermost = nil unless qualified.empty?
      scope = owner.empty? ? scope.compiler.topscope : scope.class_scope(owner.delete_prefix('::')) unless qualified.empty?
      while scope
        table = innermost || scope.effective_symtable(true)
        innermost = nil
        table = table.parent until table.nil? || @bindings[table]&.key?(name)
        return @bindings[table][name] if table

        scope = scope.inherited_scope || scope.enclosing_scope
      end
    end

    def value_of(step)
      step&.kind == :parameter ? step.details[:resource].parameters[step.name.to_sym]&.value : step&.value
    end

    # The arguments of the call whose block or body is about to run.
    def arguments
      @frame.arguments ||= @frame.inputs.dup
    end

    # A function may keep what it has read for its later calls.
    def called(name, call)
      files = call.looks.files.grep_v(%r{\.(?:pp|rb|erb|epp)\z|/(?:metadata\.json|hiera\.yaml)\z}).uniq
      @read_by[name] = files unless files.empty?
      @frame.files = @read_by[name]
    end

    # The tests of the conditionals around the code that is running.
    def guards
      steps = Enumerator.produce(@frame, &:parent).take_while { |step| step && step.kind != :body }
      steps.select { |step| step.ast.is_a?(MODEL::IfExpression) || step.ast.is_a?(MODEL::CaseExpression) }.flat_map(&:inputs)
    end

    def declared(resource)
      titles = (@frame.ast.bodies.map(&:title) if @frame.ast.is_a?(MODEL::ResourceExpression))
      title = titles && @frame.inputs.find do |step|
        titles.any? { |ast| ast.equal?(step.ast) } &&
          [step.value].flatten.any? { |text| resource.title.to_s.casecmp?(text.to_s.delete_prefix('::')) }
      end
      step = Step.new(kind: :title, value: resource.title, inputs: title ? [title] : arguments)
      step.details = { resource: resource, body: title&.ast, undefined: resource.parameters.select { |_, param| param.value.nil? } }
      step.guards = guards
      @declarations[resource] = step
    end

    def parameter(resource, name)
      (@parameters[resource] ||= {})[name] ||= Step.new(kind: :parameter, name: name).tap { |step| step.details = { resource: resource } }
    end
  end
end
