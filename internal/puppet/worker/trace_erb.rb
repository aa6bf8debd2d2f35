# frozen_string_literal: true

require 'erb'
require 'puppet/parser/templatewrapper'

module Repair
  # An ERB template that tells the trace of each piece that it prints.
  class TracedERB < ERB
    # Numbers the stretches of literal text, since ERB keeps no positions.
    class Compiler < ERB::Compiler
      def add_put_cmd(out, content)
        @texts = (@texts || -1) + 1
        out.push("#{put_cmd}(::Repair::TracedERB.text(#{content.dump}, #{@texts}))#{"\n" * content.count("\n")}")
      end

      def add_insert_cmd(out, content)
        out.push("#{insert_cmd}(::Repair::TracedERB.printed((#{content}), #{content.dump}, __LINE__, scope))")
      end
    end

    def make_compiler(trim_mode)
      Compiler.new(trim_mode)
    end

    class << self
      def text(text, ordinal)
        Repair.trace.template.parts << [ordinal, text]
        text
      end

      def printed(value, code, line, scope)
        template = Repair.trace.template
        step = Trace::Step.new(kind: :printed, name: code.strip, value: value, inputs: variables(code, scope) + template.inputs.slice!(0..))
        step.details = { file: template.name, line: line }
        template.parts << [step, value.to_s]
        value.to_s
      end

      # Reads of instance variables cannot be hooked, so they are taken from the text.
      def variables(code, scope)
        names = code.b.scan(/@(\w+)|scope(?:\[|\.lookupvar[( ])\s*['"]([\w:]+)/).flatten.compact.uniq
        names.filter_map { |name| Repair.trace.binding_of(scope, name) }
      end
    end
  end

  hook(Puppet::Util.singleton_class) do
    def create_erb(text)
      return CACHE.fetch(ERB, text) { Coverage::Template.new(text, trim_mode: '-') } unless Repair.trace

      CACHE.fetch(TracedERB, text) { TracedERB.new(text, trim_mode: '-') }
    end
  end

  hook(Puppet::Parser::TemplateWrapper) do
    def result(text = nil)
      trace = Repair.trace or return super
      step = Trace::Step.new(kind: :erb, name: (file unless text))
      trace.rendering(step) do
        step.reads.concat(TracedERB.variables(text || Puppet::FileSystem.read_preserve_line_endings(file), scope))
        trace.within(step) { super }
      end
    end
  end
end
