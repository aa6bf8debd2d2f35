# frozen_string_literal: true

require 'digest'
require 'json'
require 'set'
require 'socket'
require 'puppet'

raise NotImplementedError, 'it is older than Puppet 7' if Puppet.version.to_i < 7
raise NotImplementedError, "its Ruby #{RUBY_VERSION} is older than 2.7" if (RUBY_VERSION.split('.').map(&:to_i) <=> [2, 7]).negative?

# The worker answers one JSON request per line. It observes Puppet and decides nothing.
module Repair
  OPS = { 'version' => ->(_) { Puppet.version } } # rubocop:disable Style/MutableConstant -- each file in ops/ adds its own

  # The user's code or data is at fault.
  class BadInput < StandardError
    attr_reader :file, :line, :context

    def initialize(message, file = nil, line = nil, context = {})
      super(message)
      @context = context
      @file = file
      @line = line
    end
  end

  # Answers for Facter from the facts of the node being compiled, so that types and providers never probe this machine.
  class KnownFacts
    # Puppet 7's own providers ask for legacy facts, which a node need not send.
    LEGACY = { 'operatingsystem' => 'os.name', 'osfamily' => 'os.family', 'operatingsystemrelease' => 'os.release.full',
               'operatingsystemmajrelease' => 'os.release.major' }.freeze

    attr_accessor :values

    def initialize
      host, _, domain = Socket.gethostname.partition('.')
      @values = { 'networking' => { 'hostname' => host, 'domain' => domain }, 'hostname' => host, 'domain' => domain }
    end

    def value(name)
      name = LEGACY.fetch(name.to_s, name) unless values.key?(name.to_s)
      name.to_s.split('.').reduce(values) { |found, key| found[key] if found.is_a?(Hash) } || ('' if name.to_s.start_with?('os.'))
    end

    %i[add trace debugging clear reset search search_external].each { |name| define_method(name) { |*| nil } }
  end

  FACTS = KnownFacts.new

  class << self
    # The compile under way, and its trace and its coverage if those were asked for.
    attr_accessor :compilation, :trace, :coverage
    # That of the last compile which was asked to keep its trace.
    attr_accessor :kept_trace

    # Most hooks are private API, so each is checked before it is installed.
    def hook(target, &block)
      hooks = Module.new(&block)
      hooks.instance_methods.each { |name| check_hook(target, hooks.instance_method(name)) }
      target.prepend(hooks)
    end

    # Puts a question to the Go side, in the middle of a request.
    def ask(question, about)
      @replies.puts(JSON.generate(question: question, about: about))
      @replies.flush
      reply = JSON.parse(@requests.gets)
      reply.fetch('answer') { raise Puppet::Error, reply['error'] }
    end

    def serve(requests, replies)
      @requests = requests
      @replies = replies
      requests.each_line do |line|
        request = JSON.parse(line, max_nesting: false)
        replies.puts(JSON.generate(answer(request['op'], request['request']), max_nesting: false))
        replies.flush
      end
    end

    private

    def check_hook(target, hook)
      name = hook.name
      raise NotImplementedError, "it lacks #{target}##{name}" unless target.method_defined?(name) || target.private_method_defined?(name)

      hooked = target.instance_method(name)
      return if hooked.parameters == [[:rest]] || arguments(hook).cover?(arguments(hooked).min) # Ruby's own tell no more than that.

      raise NotImplementedError, "#{target}##{name} takes other arguments"
    end

    def arguments(method)
      kinds = method.parameters.map(&:first)
      kinds.count(:req)..(kinds.include?(:rest) ? 255 : kinds.count(:req) + kinds.count(:opt))
    end

    def answer(operation, request)
      { reply: OPS.fetch(operation).call(request) }
    rescue BadInput => e
      { rejected: { summary: e.message.scrub, file: e.file, line: e.line, **e.context } }
    rescue StandardError, ScriptError, SystemStackError => e
      { failed: "#{e.class}: #{e.message.scrub} at #{e.backtrace&.first(3)&.join(', ')}" }
    end
  end
end

Encoding.default_external = Encoding::UTF_8
# Reading the settings asks for the host's name, which would load Facter.
Puppet.runtime[:facter] = Repair::FACTS
Puppet.initialize_settings
Puppet::Util::Log.close_all
Puppet::Util::Log.level = :crit
