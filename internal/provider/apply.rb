# frozen_string_literal: true

# Applies the catalogs of a plan in turn, inside a box, and writes down what became of each resource.
GC.disable # Loading allocates much and frees little.
require 'json'
require 'puppet'

plan = JSON.parse(File.read(ARGV[0]), max_nesting: false)
plan['modules'].each { |dir| $LOAD_PATH.concat(Dir["#{dir}/*/lib"]) }
Puppet.initialize_settings(['--default_file_terminus=file_server', '--color=false', '--show_diff=false', '--no-noop'])
Puppet::Util::Log.newdestination(:console)
environment = Puppet::Node::Environment.create(:production, plan['modules'])
Puppet.push_context(current_environment: environment, environments: Puppet::Environments::Static.new(environment),
                    loaders: Puppet::Pops::Loaders.new(environment))

def statuses(report)
  report.resource_statuses.values.map do |status|
    failure = status.events.find { |event| event.status == 'failure' }&.message if status.failed || status.failed_to_restart
    { ref: status.resource, changed: status.changed || status.restarted, skipped: status.skipped,
      failure: (status.failed || status.failed_to_restart ? (failure || 'it fails').scrub : '') }
  end
end

def apply(resources, environment)
  catalog = Puppet::Resource::Catalog.new('rehearsal', environment)
  catalog.host_config = false
  resources.each do |given|
    type = Puppet::Type.type(given['type'].downcase) or raise "no module here has the type #{given['type'].downcase}"
    catalog.add_resource(type.new(Puppet::Resource.new(given['type'], given['title'], parameters: given['parameters'])))
  end
  catalog.finalize
  statuses(catalog.apply(report: Puppet::Transaction::Report.new).report)
end

def probe(ref)
  type, name = ref.chomp(']').split('[', 2)
  Puppet::Type.type(type.downcase).new(name: name).to_resource.to_hash.transform_values { |value| Array(value).map(&:to_s).sort.join(',') }
end

# Each step is a process of its own, as each run of an agent is, since providers remember what they have seen.
def step
  Process.wait(fork do
    answer = begin
      yield
    rescue StandardError, ScriptError => e
      { error: e.message.scrub }
    end
    File.write(ARGV[1], "#{JSON.generate(answer)}\n", mode: 'a')
    exit!
  end)
end

# Which provider suits is only decided in a run, so the code can be loaded once for all.
plan['runs'].flatten.map { |given| given['type'].downcase }.uniq.each { |name| Puppet::Type.type(name) }
GC.enable
# No process of an earlier command lives on.
Dir['/run/**/*.pid'].each { |path| File.delete(path) if File.file?(path) }
plan['runs'].each { |resources| step { { statuses: apply(resources, environment) } } }
step { { probes: plan['probes'].to_h { |ref| [ref, probe(ref)] } } }
