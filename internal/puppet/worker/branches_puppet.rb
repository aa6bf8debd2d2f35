# frozen_string_literal: true

module Repair
  # The branches of a manifest or an EPP template.
  class PuppetBranches < Branches
    MODEL = Puppet::Pops::Model

    def self.of(ast)
      CACHE.fetch(self, ast.object_id) { new(ast) }
    end

    def self.function_name(ast)
      functor = ast.functor_expr if ast.is_a?(MODEL::CallExpression)
      functor = functor.right_expr if functor.is_a?(MODEL::NamedAccessExpression)
      functor.value if functor.respond_to?(:value)
    end

    private

    def visit(node, branch)
      case node
      when nil, MODEL::Definition then nil
      when MODEL::VariableExpression then read(variable(node), branch)
      when MODEL::LiteralString, MODEL::LiteralBoolean, MODEL::LiteralInteger, MODEL::QualifiedName then branch.literals << node.value
      when MODEL::AssignmentExpression then assign([variable(node.left_expr)]) { visit(node.right_expr, branch) }
      when MODEL::AccessExpression then access(node.left_expr, node.keys, branch)
      when MODEL::InExpression then access(node.right_expr, [node.left_expr], branch)
      when MODEL::CallExpression then call(node, branch)
      else conditional(node, branch) || others(node, branch)
      end
    end

    def conditional(node, branch)
      case node
      when MODEL::IfExpression then fork_on([node.test], [node.then_expr, node.else_expr], branch)
      when MODEL::CaseExpression then node.options.each { |option| fork_on([node.test, *option.values], [option.then_expr], branch) }
      when MODEL::SelectorExpression
        node.selectors.each { |entry| fork_on([node.left_expr, entry.matching_expr], [entry.value_expr], branch) }
      end
    end

    def others(node, branch)
      branch.declares ||= node.is_a?(MODEL::ResourceExpression)
      branch.spreads ||= node.is_a?(MODEL::AttributesOperation)
      node._pcore_contents { |child| visit(child, branch) }
    end

    def variable(node)
      node.expr.value.to_s if node.is_a?(MODEL::VariableExpression) && node.expr.respond_to?(:value)
    end

    def access(holder, keys, branch)
      visit(holder, branch)
      of_type = holder.is_a?(MODEL::QualifiedReference)
      keys.each { |key| key.is_a?(MODEL::LiteralString) && !of_type ? branch.keys << key.value : visit(key, branch) }
    end

    def call(node, branch)
      name = PuppetBranches.function_name(node)
      arguments = [*(node.functor_expr.left_expr if node.functor_expr.is_a?(MODEL::NamedAccessExpression)), *node.arguments]
      branch.declares ||= !node.rval_required
      branch.spreads ||= %w[create_resources ensure_resources].include?(name)
      return loop_over(arguments, node.lambda, branch) if node.lambda
      return render(name, arguments, branch) if %w[template epp].include?(name)
      return access(arguments.first, arguments.drop(1), branch) if %w[dig get has_key].include?(name)

      arguments.each { |argument| visit(argument, branch) }
    end

    def loop_over(arguments, lambda, branch)
      test = nil
      assign(lambda.parameters.map(&:name)) { test = test_of(arguments) }
      visit(lambda.body, branch.nest(test))
    end

    def render(function, arguments, branch)
      arguments.each do |argument|
        case argument
        when MODEL::LiteralString then branch.templates << [function, argument.value]
        when MODEL::LiteralHash
          argument.entries.each { |entry| assign([(entry.key.value if entry.key.respond_to?(:value))]) { visit(entry.value, branch) } }
        else visit(argument, branch)
        end
      end
    end
  end
end
