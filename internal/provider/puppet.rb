# frozen_string_literal: true

# What a rehearsal and a question share: a Puppet that applies resources which were compiled elsewhere.
require 'json'

def start_puppet(modulepath, *settings)
  modulepath.each { |dir| $LOAD_PATH.concat(Dir["#{dir}/*/lib"]) }
  # The types that were once part of Puppet.
  $LOAD_PATH.concat(Dir['{/opt/puppetlabs/puppet/vendor_modules/*,/usr/share/puppet/modules/{*_core,mailalias}}/lib'])
  Puppet.initialize_settings(['--default_file_terminus=file_server', '--color=false', '--show_diff=false', '--no-noop', *settings])
  environment = Puppet::Node::Environment.create(:production, modulepath)
  Puppet.push_context(current_environment: environment, environments: Puppet::Environments::Static.new(environment),
                      loaders: Puppet::Pops::Loaders.new(environment))
end

# Catalog#apply would make Puppet's own directories, or with host_config off, ignore noop.
def apply(resources)
  catalog = Puppet::Resource::Catalog.new('repair', Puppet.lookup(:current_environment))
  resources.each do |given|
    type = Puppet::Type.type(given['type'].downcase) or raise "no module here has the type #{given['type'].downcase}"
    resource = type.new(Puppet::Resource.new(given['type'], given['title'], parameters: given['parameters']))
    # Relationships and reports go by the catalog's title, though a type such as sshkey gives itself another.
    resource.define_singleton_method(:ref) { "#{given['type']}[#{given['title']}]" } unless resource.title == given['title']
    catalog.add_resource(resource)
  end
  catalog.finalize
  report = Puppet::Transaction::Report.new
  Puppet::Util::Log.with_destination(report) { Puppet::Transaction.new(catalog, report, Puppet::Graph::SequentialPrioritizer.new).evaluate }
  report
end

# A flush that fails leaves events that say success.
def failure_of(status)
  return '' unless status.failed || status.failed_to_restart

  (status.events.find { |event| event.status == 'failure' }&.message || 'it fails').scrub
end
