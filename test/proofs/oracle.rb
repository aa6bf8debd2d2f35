# frozen_string_literal: true

# Applies manifests to /srv in given orders. It shares no code with the program, and hooks nothing in Puppet.
require 'json'
require 'puppet'

abort 'This rewrites /srv, and so runs only in a throw-away overlay.' unless Socket.gethostname == 'overlay'
REPLIES = $stdout.dup.tap { |replies| replies.sync = true }
$stdout.reopen($stderr)
MODULES = '/usr/share/puppet/modules'
MANIFEST = '/run/proofs.pp'

Puppet.initialize_settings(['--vardir=/run/proofs'])
Puppet.settings.use(:main, :agent)
Puppet::Util::Log.close_all
Puppet::Util::Log.newdesttype(:nowhere) { define_method(:handle) { |_message| nil } }
Puppet::Util::Log.newdestination(:nowhere)
$LOAD_PATH.concat(Dir["#{MODULES}/{stdlib,inifile,augeas_core}/lib"])
File.umask(0o022)

# Of the resources that the graph lets run, takes the first in a list.
class Listed < Puppet::Graph::SequentialPrioritizer
  def initialize(order)
    super()
    @order = order
    @serial = 0
  end

  def generate_priority_for(resource)
    @serial += 1
    priority_of(resource) || record_priority_for(resource, Puppet::Graph::Key.new([@order.index(resource.ref) || -1, @serial]))
  end
end

def put(paths)
  FileUtils.rm_rf(Dir['/srv/*'])
  paths.each do |entry|
    name = entry['Name']
    next File.symlink(entry['Text'], name) if entry['Kind'] == 'link'

    entry['Kind'] == 'directory' ? Dir.mkdir(name) : File.write(name, entry['Text'])
    FileUtils.chown(entry['Owner'], 'root', name)
    File.chmod(entry['Mode'], name)
  end
end

# The verdicts state two assumptions: neither the order of the lines that resources add to one file
# matters, nor the header of an INI section without settings.
def lines_of(name)
  lines = File.readlines(name, chomp: true).reject(&:empty?)
  return lines.sort unless name.end_with?('.ini')

  lines.slice_before(/\A\[/).reject { |section| section.one? && section.first.start_with?('[') }.flatten.sort
end

def describe(name)
  stat = File.lstat(name)
  return "#{name} -> #{File.readlink(name)}" if stat.symlink?

  "#{name} #{stat.mode.to_s(8)} #{stat.uid}:#{stat.gid} #{lines_of(name) if stat.file?}"
end

def apply(catalog, order)
  Puppet::Util::Storage.clear
  report = Puppet::Transaction::Report.new
  resources = catalog.to_ral
  resources.finalize
  Puppet::Transaction.new(resources, report, Listed.new(order)).evaluate
  statuses = report.resource_statuses.values.reject { |status| %w[Stage Class].include?(status.resource_type) }
  { failed: statuses.select { |status| status.failed || status.failed_to_restart }.map(&:resource),
    changed: statuses.select { |status| status.changed || status.restarted }.map(&:resource),
    left: Dir['/srv/**/*'].sort.map { |name| describe(name) }, bytes: Dir['/srv/**/*'].sum { |name| File.lstat(name).size } }
end

def answer(request)
  File.write(MANIFEST, request['Manifest'])
  environment = Puppet::Node::Environment.create(:production, [], MANIFEST)
  Puppet.override(current_environment: environment, environments: Puppet::Environments::Static.new(environment)) do
    catalog = Puppet::Parser::Compiler.compile(Puppet::Node.new('node', environment: environment))
    Puppet.override(loaders: Puppet::Pops::Loaders.new(environment)) do
      request['Trials'].map do |trial|
        put(trial['Start'] || [])
        first = apply(catalog, trial['Order'])
        { first: first, second: (apply(catalog, trial['Order']) if trial['Twice']) }
      end
    end
  end
end

$stdin.each_line { |line| REPLIES.puts(JSON.generate(answer(JSON.parse(line)))) }
