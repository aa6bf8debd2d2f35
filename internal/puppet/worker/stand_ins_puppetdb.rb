# frozen_string_literal: true

module Repair
  # Exported resources and queries. They come from PuppetDB through the Go side, or else from the node's cached catalog.
  module StoredConfigs
    QUERY_FUNCTION = <<~RUBY
      Puppet::Functions.create_function(:puppetdb_query) do
        def puppetdb_query(query)
          ::Repair::StoredConfigs.query(query)
        end
      end
    RUBY

    class << self
      def available?
        request['database'] || !cached.empty?
      end

      def query(query)
        Repair.compilation.queries << (query.is_a?(String) ? query : JSON.generate(query))
        return request.dig('node', 'answers', query) || Repair.ask('puppetdb', query) if request['database']

        Repair.compilation.notes << {}
        []
      end

      # What the other nodes export, as PuppetDB has it.
      def exports(type, filter)
        wanted = ['and', ['=', 'type', type], ['=', 'exported', true], *([condition(*filter)] if filter)]
        rows = Repair.ask('puppetdb', ['from', 'resources', ['extract', %w[certname type title parameters], wanted]])
        rows.reject { |row| row['certname'] == request['node']['certname'] }.sort_by { |row| row.values_at('title', 'certname') }
      end

      def cached
        request.dig('node', 'collected') || []
      end

      # What other nodes export otherwise once a patch is deployed.
      def fed
        request.dig('node', 'exports') || []
      end

      def replaced?(row)
        fed.any? { |other| %w[type title].all? { |key| other[key] == row[key] } && [nil, other['certname']].include?(row['certname']) }
      end

      def request
        Repair.compilation.request
      end

      def resource(row, scope)
        parameters = (row['parameters'] || {}).map { |name, value| Puppet::Parser::Resource::Param.new(name: name, value: value) }
        Puppet::Parser::Resource.new(row['type'], row['title'], parameters: parameters, scope: scope).tap do |resource|
          resource.collector_id = "#{row['certname']} #{resource.ref}"
          resource.tag(*row['tags'])
        end
      end

      private

      def condition(left, operator, right)
        return [operator, condition(*left), condition(*right)] if %w[and or].include?(operator)
        return ['not', condition(left, '==', right)] if operator == '!='

        ['=', %w[tag title].include?(left) ? left : ['parameter', left], left == 'tag' ? right.to_s.downcase : Plain.value(right)]
      end
    end
  end

  Puppet::Pops::Evaluator::Collectors::ExportedCollector.class_eval do
    def matches?(resource)
      resource.type == @type && (@cquery.nil? || @cquery.call(resource))
    end

    private

    def of_others
      fed = StoredConfigs.fed.select { |row| row['type'] == @type && !row['withdrawn'] }.map { |row| StoredConfigs.resource(row, scope) }
      all = stored + fed.select { |resource| matches?(resource) }
      StoredConfigs.fed.empty? ? all : all.sort_by.with_index { |resource, index| [resource.title, index] }
    end

    def stored
      from_database = StoredConfigs.request['database']
      rows = from_database ? StoredConfigs.exports(@type, @equery) : StoredConfigs.cached.select { |row| row['type'] == @type }
      Repair.compilation.notes << { collected: @type, from_cache: !rows.empty? } unless from_database
      rows.reject { |row| StoredConfigs.replaced?(row) }.filter_map do |row|
        StoredConfigs.resource(row, scope).then { |resource| resource if from_database || claims?(resource, row['container']) }
      end
    end

    # A catalog keeps the class that collected a resource, but not the exporter's tags that it may have been found by.
    def claims?(resource, container)
      matches?(resource) ||
        (container == scope.resource.ref && scope.compiler.collections.grep(self.class).none? { |other| other.matches?(resource) })
    end

    def admit(resource)
      present = scope.findresource(resource.type, resource.title) or return scope.compiler.add_resource(scope, resource) || true
      return false if present.collector_id == resource.collector_id || !StoredConfigs.request['database']

      raise Puppet::ParseError, "#{resource.ref} is exported by another node, and is in this catalog already"
    end
  end

  hook(Puppet::Pops::Evaluator::Collectors::ExportedCollector) do
    def evaluate
      Puppet::Pops::Evaluator::Collectors::AbstractCollector.instance_method(:evaluate).bind(self).call
    end

    def collect
      Repair.compilation.collects << @type
      own = scope.compiler.resources.select { |resource| resource.exported? && matches?(resource) }
      own + (@of_others ||= of_others).select { |resource| admit(resource) }
    end
  end

  hook(Puppet::Pops::Loader::ModuleLoaders::AbstractPathBasedModuleLoader) do
    def find(name)
      return super unless name.type == :function && name.name == 'puppetdb_query' && loader_name == 'puppet_system'

      set_entry(name, Puppet::Pops::Loader::RubyFunctionInstantiator.create(self, name, 'puppetdb_query', StoredConfigs::QUERY_FUNCTION))
    end
  end

  hook(Puppet::Parser::Scope) do
    def merge_settings(*)
      super.tap { compiler.qualified_variables['settings::storeconfigs'] = true if StoredConfigs.available? }
    end
  end
end
