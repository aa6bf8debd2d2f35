# frozen_string_literal: true

module Repair
  # One call of a function. If it lacks a file or an address that the server has, it is made again with a stand-in.
  class Call
    DATA_FILE = /\.(?:e?ya?ml|json)\z/.freeze

    attr_reader :looks

    def initialize(arguments, compiler)
      @arguments = arguments.grep(String)
      @compiler = compiler
      @resources = compiler.resources.size
    end

    def run(&block)
      @looks = Overlay::Looks.new
      result = Repair.overlay.watching(@looks, &block)
    rescue StandardError => e
      retry if stand_in(lacking(e.message))
      raise
    else
      # A call that does without may do otherwise on the server.
      lacked = lacking('').reject(&:lent).each { |entry| entry.steers = true }
      needed = Repair.stand_ins.contrary? || (result.nil? && lacked.any? { |entry| entry.name.match?(DATA_FILE) })
      needed && stand_in(lacked) ? run(&block) : result
    end

    private

    # A call that has declared resources cannot be made again.
    def lacking(message)
      return [] if (@looks.missing.empty? && @looks.hosts.empty?) || @compiler.resources.size != @resources

      named = @looks.missing.uniq.select { |path| message.include?(path) || @arguments.any? { |text| names?(text, path) } }
      file = named.find { |path| Repair.ask('server_only', [Repair.overlay.relative(path)]).any? }
      hosts = @looks.hosts.uniq.map { |host| Repair.stand_ins.add('host', host) }
      file ? [Repair.stand_ins.add('file', Repair.overlay.relative(file)), *hosts] : hosts
    end

    # An argument is a path, or MODULE/FILE.
    def names?(argument, path)
      return argument == path if argument.start_with?('/')

      argument.include?('/') && path.end_with?("/#{argument.sub('/', '/files/')}")
    end

    def stand_in(entries)
      entries.reject(&:lent).each do |entry|
        entry.lent = true
        entry.kind == 'file' ? lend(entry) : entry.steers = true
      end.any?
    end

    def lend(entry)
      value = Repair.stand_ins.untyped(entry, entry.name.match?(DATA_FILE) ? 'Hash[String, Hash]' : 'String')
      Repair.overlay.lend(File.expand_path(entry.name, Repair.compilation.dir), value.is_a?(String) ? value : JSON.generate(value))
    end
  end

  hook(Puppet::Pops::Evaluator::EvaluatorImpl) do
    def call_function(name, arguments, node, scope, &block)
      return super if block

      Repair.stand_ins.calling = node
      # The code refuses what was made up. The server's own value has to pass, or the node would have no catalog.
      if name.to_s == 'fail' && Repair.stand_ins.just_tested?
        Repair.stand_ins.add('check', Plain.value(arguments.join(' ')))
        return
      end

      program = arguments.first.to_s if name.to_s == 'generate'
      return Repair.stand_ins.add('program', program).token if program&.start_with?('/') && !File.exist?(program)

      call = Call.new(arguments, scope.compiler)
      call.run { super }.tap { Repair.trace&.called(name, call) }
    end
  end
end
