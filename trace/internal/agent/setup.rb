# frozen_string_literal: true

# Comes before probe.rb or read.rb. The first argument is the request, and the rest are options of Puppet's.

require 'json'
require 'puppet'

module Repair
  # Puppet, set up as for this machine's last run.
  class Agent
    def initialize(request, options)
      @request = request
      Puppet.initialize_settings(options)
      enter(:agent)
      @last_run = last_run
      @server = server
      # `puppet apply` does not read the agent's section.
      enter(:user) if applied? && !@server
    end

    private

    def enter(mode)
      run_mode = Puppet::Util::RunMode[mode]
      Puppet.settings.preferred_run_mode = mode
      Puppet.settings.initialize_app_defaults(Puppet::Settings.app_defaults_for_run_mode(run_mode))
      Puppet.push_context(Puppet.base_context(Puppet.settings))
    end

    def last_run
      Puppet::Util::Yaml.safe_load_file(Puppet[:lastrunfile], [Symbol]).fetch('application')
    rescue StandardError
      {}
    end

    def applied?
      @last_run['run_mode'] == 'user'
    end

    def served?
      @last_run['run_mode'] == 'agent'
    end

    def environment_name
      @request['environment'] || (served? && @last_run['converged_environment']) || Puppet[:environment].to_s
    end

    def server
      named = %i[server server_list].any? { |name| Puppet.settings.set_by_cli?(name) || Puppet.settings.set_by_config?(name) }
      enrolled = File.exist?(Puppet[:hostcert]) && !applied?
      return unless named || enrolled || served?

      server_used || Puppet[:server_list].dig(0, 0) || Puppet[:server]
    end

    # A report can be very large, so it is not parsed.
    def server_used
      line = File.foreach(Puppet[:lastrunreport], mode: 'rb').find { |text| text.start_with?('server_used: ') }
      line && line[/ ["']?(\S+):\d+["']?$/, 1]
    rescue SystemCallError
      nil
    end

    # An agent has its server's plugins in its cache, and `puppet apply` takes them from the modules.
    def local_environment
      Puppet.lookup(:environments).get(environment_name) unless served?
    end

    # Returns the environment whose plugins can now be loaded.
    def load_plugins
      environment = local_environment || Puppet::Node::Environment.remote(environment_name)
      environment.each_plugin_directory { |dir| $LOAD_PATH << dir }
      environment
    end
  end

  # JSON takes only UTF-8 and finite numbers.
  def self.plain(value)
    case value
    when Hash then value.to_h { |key, item| [plain(key), plain(item)] }
    when Array then value.map { |item| plain(item) }
    when Float then value.finite? ? value : value.to_s
    when Integer, true, false, nil then value
    else value.to_s.dup.force_encoding('UTF-8').scrub
    end
  end

  # Each reply is one line of JSON. A site's own plugins may print, so all other output goes to standard error.
  def self.serve
    replies = $stdout.dup
    replies.sync = true
    $stdout.reopen($stderr)
    request, *options = ARGV.slice!(0..)
    yield JSON.parse(request), options, ->(answer) { replies.write("#{JSON.generate(plain(answer))}\n") }
  end
end
