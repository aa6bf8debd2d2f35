# frozen_string_literal: true

module Repair
  # One compile, in an environment of its own so that nothing of an earlier one is left.
  class Compilation
    # What holds where nothing is known of the node's Puppet.
    OWN_SETTINGS = %w[strict strict_variables digest_algorithm].to_h { |name| [name, Puppet[name.to_sym].to_s] }.freeze

    # Serves one environment whose directory may have any name.
    class Loader < Puppet::Environments::Static
      def initialize(environment, conf)
        super(environment)
        @conf = conf
      end

      def get_conf(name)
        get(name) && (@conf || super)
      end
    end

    attr_reader :request, :dir, :overlay, :notes, :collects, :queries, :providers, :environment, :probes, :missing_plugins, :stand_ins,
                :hierarchy, :secrets, :keys, :masks

    def initialize(request)
      @request = request
      @dir = request['code']['dir']
      @name = (request.dig('node', 'environment') || 'production').to_sym
      @overlay = Overlay.new(request['code'], @name, request['overlay'])
      @stand_ins = StandIns.new(self)
      @hierarchy = Hierarchy.new
      @secrets = Secrets.new(self)
      @notes = Set.new
      @collects = Set.new
      @queries = Set.new
      @keys = (Set.new if request['keys'])
      @masks = (Masks.new(request['masks']) if request['masks'])
      @missing_plugins = Set.new
      @probes = Probes.new(request['probes'])
      @providers = Hash.new { |known, type| known[type] = Agent.provider(type) }
    end

    # Yields with the environment in force. A later call has the same one.
    def within
      Watch.start
      take_settings
      Repair.compilation = self
      @environment, @conf = create_environment unless @environment
      Puppet.override(environments: Loader.new(@environment, @conf), current_environment: @environment) { yield self }
    rescue Puppet::Error, ArgumentError, SystemStackError => e
      raise rejection(e)
    rescue StandardError => e
      raise @masks ? rejection(e) : e # Ruby's own methods may refuse a masked value.
    ensure
      Repair.compilation = nil
    end

    def compile(&block)
      node = create_node(@request['node'])
      certname, extensions, external = @request['node'].values_at('certname', 'extensions', 'external')
      trusted = Puppet::Context::TrustedInformation.new('remote', certname, extensions || {}, external || {})
      node.trusted_data = trusted.to_h
      trusted = @masks.cover(node, trusted) if @masks
      run = -> { Puppet.override(trusted_information: trusted) { Puppet::Parser::Compiler.new(node).compile(&block) } }
      Varying.watch_generator { @masks ? @masks.within(&run) : run.call }
    end

    # The key is random per run, so a short secret cannot be guessed from its token.
    def token(kind, text)
      "<#{kind} #{Digest::SHA256.hexdigest("#{@request['token_key']}#{text.b}")[0, 16]}>"
    end

    # Templates can print their own path, which has to be the server's.
    def as_deployed(text)
      there = @request['code']['deployed_at']
      text = @secrets.conceal(@stand_ins.unmarked(text))
      there && text.include?("#{@dir}/") ? text.gsub("#{@dir}/") { "#{there}/" } : text
    end

    def lacking
      { stand_ins: @stand_ins.export, absent_levels: @hierarchy.absent }
    end

    private

    # Each change empties Puppet's cache of settings.
    def take_settings
      OWN_SETTINGS.merge(@request['settings'] || {}).each do |name, value|
        Puppet[name.to_sym] = value unless Puppet[name.to_sym].to_s == value
      end
    end

    def create_environment
      code = @request['code']
      base = Puppet::Node::Environment.split_path(Puppet[:basemodulepath])
      added = (code['modulepath'] || []).map { |directory| File.expand_path(directory, @dir) }
      if code['manifest']
        directories = ["#{@dir}/modules", *added, *Puppet.lookup(:environments).get(Puppet[:environment])&.full_modulepath, *base]
        return Puppet::Node::Environment.create(@name, directories.uniq, File.expand_path(code['manifest'], @dir))
      end
      conf = Puppet::Settings::EnvironmentConf.load_from(@dir, added + base)
      listed = Puppet::Node::Environment.split_path(interpolate(conf.modulepath, @name)) | added
      modulepath = listed.map { |directory| directory.start_with?("#{@dir}/") ? directory : @overlay.locate(directory) }
      @unfound = (modulepath - base).reject { |directory| File.directory?(directory) || directory.include?('*') }
      [Puppet::Node::Environment.create(@name, modulepath, interpolate(conf.manifest, @name)), conf]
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
      name = spec.dig('settings', 'node_name_value') || name
      node = Puppet::Node.new(name, environment: @environment, classes: classes, parameters: spec['parameters'] || {})
      node.fact_merge(Puppet::Node::Facts.new(name, FACTS.values))
      node.add_server_facts(server_facts.merge(spec['server_facts'] || {}))
      node
    end

    def server_facts
      facts = { 'serverversion' => @request['version'] || Puppet.version, 'servername' => Puppet[:server], 'serverip' => '127.0.0.1' }
      Puppet.respond_to?(:implementation) ? facts.merge('serverimplementation' => Puppet.implementation) : facts
    end

    def rejection(error)
      message = error.respond_to?(:basic_message) ? error.basic_message : error.message
      file, line = error.respond_to?(:file) ? [error.file, error.line] : nil
      context = lacking.merge(suspect: @stand_ins.suspect(message), absent_modulepath: @unfound&.map { |path| @overlay.relative(path) })
      context[:mask_use] = @masks&.export
      BadInput.new(message.gsub("#{@dir}/", ''), @overlay.relative(file), line&.to_i, context)
    end
  end
end
