# frozen_string_literal: true

require 'erb'
require 'puppet/parser/templatewrapper'

module Repair
  # An ERB template that tells the trace of each piece that it prints.
  class TracedERB < Coverage::Template
    # Numbers the stretches of literal text, since ERB keeps no positions.
    class Compiler < Coverage::Template::Compiler
      def add_put_cmd(out, content)
        mark(out, content)
        @texts = (@texts || -1) + 1
        out.push("#{put_cmd}(::Repair::TracedERB.text(#{content.dump}, #{@texts}))#{"\n" * content.count("\n")}")
      end

      def add_insert_cmd(out, content)
        mark(out, content)
        out.push("#{insert_cmd}(::Repair::TracedERB.printed((#{content}), #{content.dump}, __LINE__, binding))")
      end
    end

    def make_compiler(trim_mode)
      @compiler = Compiler.new(trim_mode)
    end

    class << self
      def text(text, ordinal)
        Repair.trace.template.parts << [ordinal, text]
        text
      end

      def printed(value, code, line, locals)
        template = Repair.trace.template
        inputs = named(template, RubyBranches.of(code).names, locals) + template.inputs.slice!(0..)
        step = Trace::Step.new(kind: :printed, name: code.strip, value: value, inputs: inputs.empty? ? template.reads : inputs)
        step.details = { file: template.name, line: line }
        template.parts << [step, value.to_s]
        value.to_s
      end

      # Reads of instance variables cannot be hooked, so they are taken from the syntax.
      def variables(template, names)
        names.grep_v(/\A\./).filter_map { |name| Repair.trace.binding_of(template.details[:scope], name) }
      end

      private

      # A local variable that is no known object, such as a number, is looked for in the members of this turn, and then in its sources.
      def named(template, names, locals)
        objects = (template.details[:objects] ||= KnownObjects.new(template.reads))
        values = locals.local_variables.to_h { |name| [".#{name}", locals.local_variable_get(name)] }
        known = values.slice(*names).map { |name, value| objects.step(name[1..], value) }
        turn = known.all? ? [] : values.filter_map { |name, value| objects.member(name[1..], value) }
        unknown = names.reject { |name| values.key?(name) && objects.step(name, values[name]) }
        [*known.compact, *turn, *variables(template, template.details[:branches].behind(unknown))]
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
      trace.rendering(step, scope) do
        step.details[:branches] = RubyBranches.of_template(text || Puppet::FileSystem.read_preserve_line_endings(file))
        step.reads.concat(TracedERB.variables(step, step.details[:branches].names))
        trace.within(step) { super }
      end
    end
  end
end
