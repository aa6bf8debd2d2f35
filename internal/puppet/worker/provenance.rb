# frozen_string_literal: true

module Repair
  # The part of a Trace that some resources depend on, as a table of origins that refer to each other by index.
  class Provenance
    MODEL = Puppet::Pops::Model
    TRANSPARENT = [MODEL::ParenthesizedExpression, MODEL::BlockExpression, MODEL::AssignmentExpression, MODEL::TextExpression,
                   MODEL::RenderExpression, MODEL::Program].freeze

    def initialize(trace, catalog)
      @trace = trace
      @catalog = catalog
      @indexes = {}.compare_by_identity
      @value_indexes = {}.compare_by_identity
      @origins = []
      @values = []
      @pending = []
      @reached = Set.new.compare_by_identity
      @levels = trace.levels.shared.each_with_index.to_h
    end

    def export(wanted)
      @types = TypeDescription.new(wanted['samples'])
      resources = (wanted['resources'] || []).filter_map { |ref| @catalog.resource(ref) }
      @reached.merge(resources + resources.flat_map { |resource| containers(resource) })
      declarations = declare_reached({})
      branches = BranchSearch.new(@trace, wanted['words']).rows(@reached.dup, wanted['everywhere']) { |step| index(step) }
      declare_reached(declarations)
      { origins: @origins, values: @values, declarations: declarations, branches: branches, levels: @levels.keys.map(&:to_h) }
    end

    private

    # The second turn is for the classes and defines that feed those of the first.
    def declare_reached(declarations)
      2.times do
        @reached.to_a.each { |resource| declarations[resource.ref] ||= declaration(resource) }
        drain
      end
      declarations
    end

    def containers(resource)
      outer = resource.scope&.resource
      outer.nil? || outer.equal?(resource) || outer.type == 'Stage' ? [] : [outer, *containers(outer)]
    end

    def declaration(resource)
      type = resource.resource_type
      names = resource.parameters.keys.map(&:to_s) | (type.is_a?(Puppet::Resource::Type) ? type.arguments.keys : [])
      defined = type.is_a?(Puppet::Resource::Type) ? { file: Repair.overlay.relative(type.file), line: type.line } : nil
      { title: index(@trace.declarations[resource]), parameters: names.map { |name| index(@trace.parameter(resource, name)) },
        definition: defined }
    end

    def index(step)
      step = step.inputs.last while step && step.name.nil? && !step.inputs.empty? && TRANSPARENT.include?(step.ast.class)
      step && (@indexes[step] ||= @indexes.size.tap { @pending << step })
    end

    # A loop, not recursion: chains of origins are deeper than Ruby's stack.
    def drain
      while (step = @pending.shift)
        origin = describe(step)
        origin[:inputs] = (origin[:inputs] || step.inputs).filter_map { |input| index(input) }
        origin[:value] = value_index(origin.key?(:value) ? origin[:value] : step.value)
        origin[:tests] ||= step.guards&.map { |test| index(test) }
        @origins[@indexes[step]] = origin
      end
    end

    def value_index(value)
      @value_indexes[value] ||= (@values << Plain.value(Repair.compilation.secrets.opened(value))).size - 1
    end

    def place(ast)
      return {} unless ast.is_a?(MODEL::Positioned)

      { file: Repair.overlay.relative(ast.file), line: ast.line, offset: ast.offset, length: ast.length }
    end

    def describe(step)
      case step.kind
      when nil then place(step.ast).merge(syntax(step, step.ast))
      when :parameter then parameter(step, step.details[:resource])
      when :title then place(step.details[:body]).merge(kind: 'title', resource: step.details[:resource].ref)
      when :lookup then lookup(step)
      when :select, :key then { kind: step.kind, name: step.name, path: Plain.value(step.details[:path]) }
      when :erb then template(step).merge(kind: 'erb', file: Repair.overlay.relative(step.name))
      when :printed
        { kind: 'computed', name: Plain.text(step.name), file: Repair.overlay.relative(step.details[:file]), line: step.details[:line] }
      else { kind: 'computed', name: step.name }
      end
    end

    def syntax(step, ast)
      case ast
      when MODEL::VariableExpression, MODEL::TextExpression then variable(step)
      when MODEL::LiteralValue, MODEL::QualifiedName, MODEL::LiteralUndef then { kind: 'literal' }
      when MODEL::ConcatenatedString, MODEL::HeredocExpression then string(step)
      when MODEL::EppExpression then template(step).merge(kind: 'epp')
      when MODEL::LiteralList then { kind: 'array' }
      when MODEL::LiteralHash then { kind: 'hash' }
      when MODEL::IfExpression, MODEL::CaseExpression, MODEL::SelectorExpression
        { kind: 'choice', inputs: step.inputs.last(1), tests: step.inputs[0...-1].map { |test| index(test) } }
      when MODEL::UnaryMinusExpression then ast.expr.is_a?(MODEL::LiteralValue) ? { kind: 'literal', inputs: [] } : { kind: 'computed' }
      else computed(step, ast)
      end
    end

    def computed(step, ast)
      name = PuppetBranches.function_name(ast)
      holder, *keys = step.inputs
      path = keys.map(&:value) if ast.is_a?(MODEL::AccessExpression) ? keys.size == 1 : name == 'dig'
      return { kind: 'select', inputs: [holder], path: path, tests: keys.map { |key| index(key) } } if leads_into?(path, holder&.value)

      { kind: 'computed', name: name && "#{name}()", files: step.files&.map { |file| Repair.overlay.relative(file) } }
    end

    def leads_into?(path, value)
      (value.is_a?(Hash) || value.is_a?(Array)) && path&.all? { |key| key.is_a?(String) || (key.is_a?(Integer) && !key.negative?) }
    end

    # Whole trees of facts are large, and no edit can change them.
    def variable(step)
      found = { kind: 'variable', name: step.name }
      step.inputs.empty? && step.value.is_a?(Hash) ? found.merge(value: nil) : found
    end

    def string(step)
      step = step.inputs.first until step.ast.is_a?(MODEL::ConcatenatedString) || step.inputs.empty?
      pieces = step.inputs.empty? ? [step] : step.inputs
      parts = pieces.map do |piece|
        { text: Plain.value(piece.value).to_s, origin: (index(piece) unless piece.ast.is_a?(MODEL::LiteralString)) }
      end
      { kind: 'string', parts: parts, inputs: [] }
    end

    def template(step)
      parts = step.parts.map do |piece, text|
        part = { text: Plain.value(text.is_a?(Plain::SENSITIVE) ? text.unwrap.to_s : text).to_s }
        if piece.is_a?(Integer) then part.merge(at: piece)
        elsif piece.ast.is_a?(MODEL::RenderStringExpression) then part.merge(at: piece.ast.offset)
        else
          part.merge(origin: index(piece), at: piece.ast ? piece.ast.offset : piece.details[:line])
        end
      end
      { parts: parts, inputs: step.reads }
    end

    def lookup(step)
      merge = step.details[:merge]
      merge = { 'strategy' => merge } unless merge.is_a?(Hash)
      { kind: 'lookup', name: step.name, hits: step.details[:hits],
        levels: step.details[:levels].uniq.map { |level| @levels[level] ||= @levels.size },
        merge: merge['strategy']&.to_s, knockout: merge['knockout_prefix'] }
    end

    def parameter(step, resource)
      type = resource.resource_type
      param = resource.parameters[step.name.to_sym]
      found = { kind: 'parameter', name: step.name, resource: resource.ref, given: given(param),
                value: Plain.parameter(resource, step.name.to_sym), inputs: param&.traced_inputs || [] }
      return found unless type.is_a?(Puppet::Resource::Type)

      @reached << resource
      asked = @trace.lookups["#{type.name}::#{step.name}"] if resource.class? && !%w[argument spread].include?(found[:given])
      passed = @trace.declarations[resource]&.details&.dig(:undefined, step.name.to_sym)&.traced_inputs
      found.merge(tests: passed&.filter_map { |input| index(input) }, inputs: found[:inputs] | [*asked],
                  required: type.arguments[step.name].nil?, settable: true, type: @types.of(type.argument_types[step.name]))
    end

    def given(param)
      frame = param&.traced_frame or return
      case frame.ast
      when nil then param.traced_inputs.last&.kind == :lookup ? 'hiera' : 'default'
      when MODEL::AttributeOperation then frame.parent.ast.is_a?(MODEL::ResourceExpression) ? 'argument' : 'inherited'
      else 'spread'
      end
    end
  end
end
