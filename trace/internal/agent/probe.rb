# frozen_string_literal: true

# Prints, as one line of JSON, what the agent would tell its server. It writes no file and asks no server.
# The first argument is the request, and the rest are options of Puppet's.

require 'json'
require 'socket'
require 'puppet'

module Repair
  # The node as Puppet sees it.
  class Probe
    COMPILE_SETTINGS = %i[strict strict_variables include_legacy_facts digest_algorithm].freeze

    def initialize(request, options)
      @request = request
      Puppet.initialize_settings(options)
      enter(:agent)
      @last_run = last_run
      @server = server
      # `puppet apply` does not read the agent's section.
      enter(:user) if applied? && !@server
    end

    def answer
      found = { version: Puppet.version, environment: environment_name, server: @server, settings: settings,
                compiles_here: compiles_here?, environment_dir: environment_dir }
      attempt(found, :extensions) { extensions }
      attempt(found, :facts) { facts } if @request['facts']
      found.merge(node_name: node_name(found[:facts]))
    end

    private

    def enter(mode)
      run_mode = Puppet::Util::RunMode[mode]
      Puppet.settings.preferred_run_mode = mode
      Puppet.settings.initialize_app_defaults(Puppet::Settings.app_defaults_for_run_mode(run_mode))
      Puppet.push_context(Puppet.base_context(Puppet.settings))
    end

    # A site's own fact may fail in any way, and the rest is still worth having.
    def attempt(found, part)
      found[part] = yield
    rescue StandardError, ScriptError, SystemExit => e
      found[:"#{part}_error"] = "#{e.class}: #{e.message}"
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

    def settings
      known = COMPILE_SETTINGS.select { |name| Puppet.settings.include?(name) }
      known.to_h { |name| [name, Puppet[name]] }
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

    def compiles_here?
      applied? || @server.nil? || [Puppet[:certname], Socket.gethostname, 'localhost'].include?(@server)
    end

    def environment_dir
      dirs = Puppet[:environmentpath].split(File::PATH_SEPARATOR).map { |dir| File.join(dir, environment_name) }
      dirs.find { |dir| File.directory?(dir) }
    end

    def extensions
      return unless File.exist?(Puppet[:hostcert])

      Puppet::SSL::Oids.register_puppet_oids
      Puppet::SSL::Oids.load_custom_oid_file(Puppet[:trusted_oid_mapping_file])
      certificate = Puppet::SSL::Certificate.from_instance(OpenSSL::X509::Certificate.new(File.binread(Puppet[:hostcert])))
      certificate.custom_extensions.to_h { |extension| extension.values_at('oid', 'value') }
    end

    def facts
      environment = local_environment || Puppet::Node::Environment.remote(environment_name)
      environment.each_plugin_directory { |dir| $LOAD_PATH << dir }
      Puppet::Node::Facts.indirection.terminus_class = :facter
      Puppet.override(current_environment: environment) do
        Puppet::Node::Facts.indirection.find(Puppet[:node_name_value], environment: environment).values
      end
    end

    # An agent has its server's facts in its cache, and `puppet apply` takes them from the modules.
    def local_environment
      Puppet.lookup(:environments).get(environment_name) unless served?
    end

    def node_name(facts)
      return Puppet[:node_name_value] if Puppet[:node_name_fact].empty?

      facts && facts[Puppet[:node_name_fact]]&.to_s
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
end

# A site's own facts may print.
replies = $stdout.dup
$stdout.reopen($stderr)
request, *options = ARGV.slice!(0..)
answer = Repair::Probe.new(JSON.parse(request), options).answer
replies.puts(JSON.generate(Repair.plain(answer)))
replies.flush
