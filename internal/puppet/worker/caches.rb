# frozen_string_literal: true

module Repair
  # Keeps what is costly to derive from a text. Every key holds the text, so no entry can be stale.
  class Cache
    LIMIT = 8000

    def initialize
      @entries = {}
    end

    def fetch(*key)
      @entries.clear if @entries.size > LIMIT
      @entries.fetch(key) { @entries[key] = yield }
    end
  end

  CACHE = Cache.new

  hook(Puppet::Pops::Parser::EvaluatingParser) do
    def parse_string(text, file = nil)
      CACHE.fetch(self.class, Puppet[:strict], file, text) { super }
    end

    def parse_file(file)
      CACHE.fetch(self.class, Puppet[:strict], file, Puppet::FileSystem.read(file, encoding: 'utf-8')) { super }
    end
  end

  hook(Puppet::Pops::Evaluator::EvaluatorImpl) do
    # A template may append to a string in place, which would change the cached syntax tree.
    def eval_LiteralValue(node, scope) # rubocop:disable Naming/MethodName
      value = super
      value.is_a?(String) && !value.frozen? ? value.dup : value
    end
  end

  hook(Puppet::Pops::Lookup::EnvironmentContext) do
    # Puppet's own cache trusts stat, which knows nothing of the overlay.
    def cached_file_data(path)
      text = Puppet::FileSystem.read(path, encoding: 'utf-8')
      return text unless block_given?

      dumped = CACHE.fetch(:data, Puppet[:strict], path.to_s, text) do
        DataLimits.check(text, Repair.overlay.relative(path))
        Marshal.dump(yield(text))
      end
      Marshal.load(dumped) # rubocop:disable Security/MarshalLoad
    end
  end
end
