# frozen_string_literal: true

require 'erb'
autoload :Ripper, 'ripper'

module Repair
  # The branches of an ERB template, or of the Ruby in one of its tags. A name that starts with a dot is a local variable.
  class RubyBranches < Branches
    CONDITIONALS = %i[if elsif unless ifop if_mod unless_mod].freeze
    WITH_KEYS = %w[dig fetch key? has_key? include? member? delete].freeze
    ESCAPES = /\\(?:x\h\h|.)/.freeze

    def self.of_template(text)
      CACHE.fetch(self, ERB, text) { new(Ripper.sexp(ERB.new(text, trim_mode: '-').src)) }
    end

    def self.of(code)
      CACHE.fetch(self, code) { new(Ripper.sexp(code)) }
    end

    private

    def visit(node, branch)
      return unless node.is_a?(Array)

      kind, first, *rest = node
      case kind
      when :@ivar then read(first.delete_prefix('@'), branch)
      when :var_ref, :vcall then name(first, branch)
      when :@tstring_content then branch.literals << first.gsub(ESCAPES, ' ')
      when :assign, :opassign, :massign then assign(assigned(first)) { visit(rest.last, branch) }
      when :aref then access(first, rest, branch)
      when :method_add_arg, :command_call then call(node, branch)
      else control(kind, first, rest, branch) || node.each { |child| visit(child, branch) }
      end
    end

    def control(kind, first, rest, branch)
      case kind
      when *CONDITIONALS then fork_on([first], rest, branch)
      when :case then cases(first, rest.first, branch)
      when :method_add_block then loop_over(first, *rest.first.drop(1), branch)
      when :for then loop_over(rest.first, first, rest.last, branch)
      end
    end

    def name(token, branch)
      kind, text = token
      case kind
      when :@ident then read(".#{text}", branch) unless %w[_erbout scope].include?(text)
      when :@kw then branch.literals << (text == 'true') if %w[true false].include?(text)
      else visit(token, branch)
      end
    end

    def assigned(target)
      [target].flatten.each_cons(2).filter_map { |kind, text| kind == :@ident ? ".#{text}" : (text.delete_prefix('@') if kind == :@ivar) }
    end

    def cases(subject, clause, branch)
      while clause&.first == :when
        fork_on([subject, clause[1]], [clause[2]], branch)
        clause = clause[3]
      end
      fork_on([subject], [clause], branch)
    end

    def loop_over(collection, variables, body, branch)
      test = nil
      assign(assigned(variables)) { test = test_of([collection]) }
      visit(body, branch.nest(test))
      body
    end

    def call(node, branch)
      _, holder, _, (_, method), *arguments = node.first == :command_call ? node : [*node[1].values_at(0..3), node[2]]
      return access(holder, arguments, branch) if WITH_KEYS.include?(method) || method == 'lookupvar'

      node.each { |child| visit(child, branch) }
    end

    # What scope is asked for is a variable.
    def access(holder, arguments, branch)
      visit(holder, branch)
      given = test_of(arguments)
      given.reads.each { |name| read(name, branch) }
      branch.keys.merge(given.keys)
      of_scope = holder.flatten.include?('scope')
      given.literals.grep(String).each { |text| of_scope && !holder.flatten.include?(:aref) ? read(text, branch) : branch.keys << text }
    end
  end
end
