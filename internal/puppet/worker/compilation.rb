# frozen_string_literal: true

module Repair
  # One compile, in an environment of its own so that nothing of an earlier one is left.
  class Compilation
    # Serves one environment whose folder may have any name.
    class Loader < Puppet::Environments::Static
      def initialize(environment, conf)
        super(environment)
        @conf = conf
      end

      def get_conf(name)
        get(name) && (@conf || super)
      end
    end

    attr_reader :request, :overlay, :notes, :collects, :providers, :environment, :probes, :missing_plugins

    def initialize(request)
      @request = request
      @dir = request['code']['dir']
      @overlay = Overlay.new(@dir, request['overlay'])
      @notes = Set.new
      @collects = Set.new
      @missing_plugins = Set.new
      @probes = request['probes'] || []
      @providers = Hash.new { |known, type| known[type] = StandIns.provider(type) }
    end

    # Yields with the environment in force.
    def within
      Repair.compilation = self
      @environment, conf = create_environment
      Puppet.override(environments: Loader.new(@environment, conf), current_environment: @environment) { yield self }
    rescue Puppet::Error, ArgumentError, SystemStackError => e
      raise rejection(e)
    ensure
      Repair.compilation = nil
    end

    def compile(&block)
      node = create_node(@request['node'])
      extensions, external = @request['node'].values_at('extensions', 'external')
      trusted = Puppet::Context::TrustedInformation.new('remote', node.name, extensions || {}, external || {})
      node.trusted_data = trusted.to_h
      Puppet.override(trusted_information: trusted) { Puppet::Parser::Compiler.new(node).compile(&block) }
    end

    # The key is random per run, so a short secret cannot be guessed from its token.
    def token(kind, text)
      "<#{kind} #{Digest::SHA256.hexdigest("#{@request['token_key']}#{text.b}")[0, 16]}>"
    end

    # Templates can print their own path, which has to be the server's.
    def as_deployed(text)
      there = @request['code']['deployed_at']
      there && text.include?("#{@dir}/") ? text.gsub("#{@dir}/") { "#{there}/" } : text
    end

    private

    def create_environment
      name = (@request.dig('node', 'environment') || 'production').to_sym
      base = Puppet::Node::Environment.split_path(Puppet[:basemodulepath])
      manifest = @request['code']['manifest']
      if manifest
        folders = ["#{@dir}/modules", *Puppet.lookup(:environments).get(Puppet[:environment])&.full_modulepath, *base]
        return Puppet::Node::Environment.create(name, folders.uniq, File.expand_path(manifest, @dir))
      end
      conf = Puppet::Settings::EnvironmentConf.load_from(@dir, base)
      modulepath = Puppet::Node::Environment.split_path(interpolate(conf.modulepath, name))
      [Puppet::Node::Environment.create(name, modulepath, interpolate(conf.manifest, name)), conf]
    end

    def interpolate(setting, name)
      setting.gsub(/\$(\w+)/) do |word|
        word == '$environment' ? name : Puppet[word[1..].to_sym] or raise BadInput.new("#{word} is no setting", 'environment.conf')
      end
    end

    def create_node(spec)
      name = spec['certname']
      FACTS.values = { 'clientcert' => name, 'clientversion' => Puppet.version, 'clientnoop' => false,
                       'puppetversion' => Puppet.version }.merge(spec['facts'] || {})
      classes = (spec['classes'] || {}).transform_values { |parameters| parameters || {} }
      node = Puppet::Node.new(name, environment: @environment, classes: classes, parameters: spec['parameters'] || {})
      node.fact_merge(Puppet::Node::Facts.new(name, FACTS.values))
      node.add_server_facts({ 'serverversion' => Puppet.version, 'servername' => Puppet[:server], 'serverip' => '127.0.0.1' }
        .merge(spec['server_facts'] || {}))
      node
    end

    def rejection(error)
      message = error.respond_to?(:basic_message) ? error.basic_message : error.message
      file, line = error.respond_to?(:file) ? [error.file, error.line] : nil
      BadInput.new(message.gsub("#{@dir}/", ''), @overlay.relative(file), line&.to_i)
    end
  end

  hook(Puppet::Resource::Type) do
    def set_resource_parameters(resource, scope)
      Repair.compilation.probes.each { |probe| resource[probe['name']] = probe['value'] if probe['resource'] == resource.ref }
      super
    end
  end

  hook(Puppet::Pops::Lookup::LookupAdapter) do
    def lookup(key, invocation, merge)
      probe = Repair.compilation.probes.find { |candidate| candidate['key'] == key }
      probe ? probe['value'] : super
    end
  end
end
