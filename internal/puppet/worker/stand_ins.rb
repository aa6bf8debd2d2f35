# frozen_string_literal: true

module Repair
  # The values that one compile makes up for what only the server has. Text is a token, which shows wherever it goes.
  # A compile of another variant takes other values, and the difference shows what else depends on them.
  class StandIns
    TOKEN = /<sensitive \h+>/.freeze
    # The tokens of other variants end in this until they leave the worker, so that only what is computed from them differs.
    MARK = 'ffff0000ffff'
    Entry = Struct.new(:kind, :name, :file, :line, :token, :steers, :untyped, :lent, :collection)

    # The latest call of a function, which is taken for the place where a value is asked for.
    attr_accessor :calling

    def initialize(compilation)
      @compilation = compilation
      @variant = compilation.request['variant']
      @shapes = compilation.request['shapes'] || {}
      @entries = {}
      @framed = {}
    end

    def any?
      !@entries.empty?
    end

    def collection?
      @entries.each_value.any?(&:collection)
    end

    def varied?
      !@variant.nil?
    end

    # Whether choices go the other way: flags, comparisons, and whether a collection or a file has anything.
    def contrary?
      @variant == 'contrary'
    end

    def add(kind, name, seed = "#{kind} #{name}")
      token = token_for(seed)
      @touched = (@entries[token] ||= Entry.new(kind, name, @compilation.overlay.relative(calling&.file), calling&.line, token))
    end

    def lent?(kind, name)
      @entries[token_for("#{kind} #{name}")]&.lent
    end

    # A value for which the code names no type. It is text, unless a failed compile has shown that it has to be something else.
    def untyped(entry, shape = 'String')
      entry.untyped = true
      Fitting.new(self, entry).make(Puppet::Pops::Types::TypeParser.singleton.parse(@shapes.fetch(entry.name, shape)))
    end

    def entry_of(value)
      @entries[value[TOKEN]] if value.is_a?(String) && any? && value.valid_encoding?
    end

    # Notes the stand-in that an expression gave, if any.
    def touch(value, node)
      entry = entry_of(value) or return
      @touched = entry
      @touched_at = node
    end

    def tested(test)
      @last_test = [test, @touched_at]
    end

    # Whether the latest test or comparison was of a stand-in.
    def just_tested?
      test, node = @last_test
      found = !node.nil? && test.equal?(node)
      test._pcore_all_contents([]) { |inner| found ||= inner.equal?(node) } if node && !found
      found
    end

    # The name of the stand-in whose shape may be the cause of an error.
    def suspect(message)
      [entry_of(message), @touched].compact.find(&:untyped)&.name
    end

    # Gives the stand-ins within a value the forms that a type asks for.
    def fit(value, type)
      any? && type ? Fitting.adapt(self, value, type) : value
    end

    # A pattern may put text around the token of an encrypted value. Outside the worker, the token alone stands for the whole value.
    def framed(entry, text)
      @framed[text] = entry.token if entry.kind == 'encrypted' && !text.start_with?('/')
      text
    end

    def unmarked(text)
      @framed.each { |whole, token| text = text.gsub(whole, token) if text.valid_encoding? }
      varied? && text.include?(MARK) ? text.b.gsub(MARK, '').force_encoding(text.encoding) : text
    end

    def export
      @entries.values.map { |entry| entry.to_h.slice(:kind, :name, :file, :line, :steers) }
    end

    # Notes that a stand-in was compared with some text, and gives the outcome to go on with.
    def compared(left, right, outcome)
      entry = entry_of(left) || entry_of(right)
      @last_test = entry && [entry, entry]
      return outcome unless entry && [left, right].one? { |side| real_text?(side) }

      entry.steers = true
      contrary? ? !outcome : outcome
    end

    private

    def real_text?(value)
      value.is_a?(Regexp) || (value.is_a?(String) && !value.empty? && !entry_of(value))
    end

    def token_for(seed)
      token = @compilation.token('sensitive', seed)
      varied? ? token.sub('>', "#{MARK}>") : token
    end
  end

  def self.stand_ins
    compilation.stand_ins
  end

  hook(Puppet::Pops::Evaluator::CompareOperator) do
    def equals(left, right)
      Repair.compilation ? Repair.stand_ins.compared(left, right, super) : super
    end

    def match(left, right, scope = nil)
      right.is_a?(Regexp) ? Repair.stand_ins.compared(left, right, super) : super
    end
  end

  hook(Puppet::Pops::Evaluator::EvaluatorImpl) do
    def get_variable_value(name, node, scope)
      super.tap { |value| Repair.stand_ins.touch(value, node) }
    end

    def eval_AccessExpression(node, scope) # rubocop:disable Naming/MethodName
      super.tap { |value| Repair.compilation&.stand_ins&.touch(value, node) }
    end

    def is_true?(value, test) # rubocop:disable Naming/PredicateName
      Repair.stand_ins.tested(test)
      super
    end

    # Evaluating a variable or a literal once more changes nothing.
    def eval_MatchExpression(node, scope) # rubocop:disable Naming/MethodName
      sides = [node.left_expr, node.right_expr]
      plain = sides.all? { |side| side.is_a?(Puppet::Pops::Model::VariableExpression) || side.is_a?(Puppet::Pops::Model::LiteralValue) }
      return super unless plain && Repair.stand_ins.any?

      Repair.stand_ins.compared(*sides.map { |side| evaluate(side, scope) }, super)
    end
  end

  hook(Puppet::Pops::Types::Iterable.singleton_class) do
    # Puppet would go through a token letter by letter.
    def on(value, *)
      entry = Repair.compilation&.stand_ins&.entry_of(value)
      raise ArgumentError, "#{entry.token} is no collection" if entry&.untyped && entry.token == value

      super
    end
  end
end
