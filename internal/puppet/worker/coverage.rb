# frozen_string_literal: true

require 'erb'

module Repair
  # Finds the branches, loops and definitions of the repo's manifests and templates that one compile never enters.
  class Coverage
    MODEL = Puppet::Pops::Model
    # A stretch of a file's bytes, with the marker that shows it to have run: a syntax node, or a number.
    Block = Struct.new(:marker, :start, :stop)

    # Lists the blocks of a syntax tree.
    class Blocks
      attr_reader :all

      def initialize(program)
        @all = []
        @spans = {}.compare_by_identity
        visit(program)
      end

      private

      # Returns the first and last offset of a node and all within it. A block's own position is not reliable.
      def visit(node)
        placed = node.is_a?(MODEL::Positioned) && !node.is_a?(MODEL::BlockExpression) && node.length.to_i.positive?
        offsets = placed ? [node.offset, node.offset + node.length] : []
        node._pcore_contents { |child| offsets.concat(@spans[child] = visit(child)) }
        span = offsets.empty? ? offsets : offsets.minmax
        bodies(node).each { |body| add(body, node.is_a?(MODEL::Definition) ? span : @spans[body]) }
        span
      end

      def bodies(node)
        case node
        when MODEL::IfExpression then [node.then_expr, node.else_expr]
        when MODEL::CaseOption then [node.then_expr]
        when MODEL::SelectorEntry then [node.value_expr]
        when MODEL::LambdaExpression, MODEL::NamedDefinition, MODEL::NodeDefinition then [node.body]
        else []
        end
      end

      def add(body, span)
        @all << Block.new(body, *span) unless body.nil? || body.is_a?(MODEL::Nop) || span.empty? || fails?(body)
      end

      # No node that compiles enters a block that ends in fail().
      def fails?(body)
        last = body.is_a?(MODEL::BlockExpression) ? body.statements.last : body
        last.is_a?(MODEL::CallNamedFunctionExpression) && last.functor_expr.is_a?(MODEL::QualifiedName) && last.functor_expr.value == 'fail'
      end
    end

    # An ERB template in which each text and each printed expression is a block.
    class Template < ERB
      # Finds each piece in the template's text, since ERB keeps no positions.
      class Compiler < ERB::Compiler
        attr_reader :blocks

        def compile(text)
          @text = text.b
          @position = 0
          @blocks = []
          super
        end

        def add_put_cmd(out, content)
          mark(out, content)
          super
        end

        def add_insert_cmd(out, content)
          mark(out, content)
          super(out, "::Repair.printed((#{content}))")
        end

        def compile_content(tag, out)
          pass(content) unless tag == '<%='
          super
        end

        private

        def mark(out, content)
          start = pass(content) or return
          @blocks << Block.new(Template.next_marker, start, @position)
          out.push("::Repair.coverage&.ran(#{@blocks.last.marker})")
        end

        def pass(content)
          @text.index(content.b, @position)&.tap { |start| @position = start + content.bytesize }
        end
      end

      def self.next_marker
        @markers = (@markers || 0) + 1
      end

      def make_compiler(trim_mode)
        @compiler = Compiler.new(trim_mode)
      end

      def result(*)
        Repair.coverage&.enter(filename) { @compiler.blocks }
        super
      end
    end

    def initialize
      @ran = {}.compare_by_identity
      @blocks = {}
    end

    def ran(marker)
      @ran[marker] = true
    end

    # The block lists the file's blocks.
    def enter(file)
      name = Repair.overlay.relative(file)
      @blocks[name] ||= yield unless name.nil? || name.start_with?('/')
    end

    def parsed(file, program)
      enter(file) { CACHE.fetch(Blocks, program.object_id) { Blocks.new(program).all } } if program
    end

    def unrun
      spans = @blocks.transform_values do |blocks|
        blocks.reject { |block| @ran[block.marker] }.map { |block| { start: block.start, end: block.stop } }
      end
      spans.reject { |_, unrun| unrun.empty? }
    end
  end

  hook(Puppet::Pops::Parser::EvaluatingParser) do
    def parse_file(file)
      super.tap { |program| Repair.coverage&.parsed(file, program) }
    end

    # Functions are parsed from their text.
    def parse_string(text, file = nil)
      super.tap { |program| Repair.coverage&.parsed(file, program) if file.to_s.end_with?('.pp') }
    end
  end
end
