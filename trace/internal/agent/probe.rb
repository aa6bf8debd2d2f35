# frozen_string_literal: true

# Prints, as one line of JSON, what the agent would tell its server. It writes no file and asks no server.

require 'socket'

module Repair
  # The node as Puppet sees it.
  class Probe < Agent
    COMPILE_SETTINGS = %i[strict strict_variables include_legacy_facts digest_algorithm].freeze

    def answer
      found = { version: Puppet.version, environment: environment_name, server: @server, settings: settings,
                compiles_here: compiles_here?, environment_dir: environment_dir }
      attempt(found, :manifest) { local_environment&.manifest&.to_s } unless @server || @request['facts']
      attempt(found, :extensions) { extensions }
      attempt(found, :facts) { facts } if @request['facts']
      found.merge(node_name: node_name(found[:facts]))
    end

    private

    # A site's own fact may fail in any way, and the rest is still worth having.
    def attempt(found, part)
      found[part] = yield
    rescue StandardError, ScriptError, SystemExit => e
      found[:"#{part}_error"] = "#{e.class}: #{e.message}"
    end

    def settings
      known = COMPILE_SETTINGS.select { |name| Puppet.settings.include?(name) }
      known.to_h { |name| [name, Puppet[name]] }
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
      environment = load_plugins
      Puppet::Node::Facts.indirection.terminus_class = :facter
      Puppet.override(current_environment: environment) do
        Puppet::Node::Facts.indirection.find(Puppet[:node_name_value], environment: environment).values
      end
    end

    def node_name(facts)
      return Puppet[:node_name_value] if Puppet[:node_name_fact].empty?

      facts && facts[Puppet[:node_name_fact]]&.to_s
    end
  end
end

Repair.serve { |request, options, reply| reply.call(Repair::Probe.new(request, options).answer) }
