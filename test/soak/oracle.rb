# frozen_string_literal: true

# Compiles and applies a control repo as `puppet apply` does. It shares no code with the program, and hooks nothing in Puppet.
GC.disable # Loading allocates much and frees little.
require 'json'
require 'puppet'

REPO, NODE = ARGV.then { |repo, node| [repo, JSON.parse(node)] }
REPLIES = $stdout.dup.tap { |replies| replies.sync = true }
$stdout.reopen($stderr)
MAX_CATALOGS = 12
TYPES = %i[file tidy user group file_line ini_setting concat_file concat_fragment host ssh_authorized_key mailalias augeas
           tunable daemon_config].freeze

Puppet.initialize_settings(['--default_file_terminus=file_server', '--environment_timeout=unlimited', '--vardir=/var/lib/soak/puppet',
                            "--environmentpath=#{File.dirname(REPO)}"])
Puppet::Util::Log.close_all
Puppet::Util::Log.level = :err
# Without any destination, Puppet would keep the error of one compile for the report of the next run.
Puppet::Util::Log.newdesttype(:nowhere) { define_method(:handle) { |_message| nil } }
Puppet::Util::Log.newdestination(:nowhere)
$LOAD_PATH.concat(Dir["#{REPO}/{site,modules}/*/lib"])

# The repo as it is now, compiled.
class Code
  def initialize
    @environments = Puppet::Environments::Cached.new(Puppet::Environments::Directories.new(File.dirname(REPO), []))
    @environment = Puppet.override(environments: @environments) { @environments.get!(:production) }
    @catalog = within { compile }
    @cached = within { @catalog.to_json }
  end

  def apply
    forget_earlier_runs
    report = Puppet::Transaction::Report.new
    within do
      catalog = @catalog.to_ral
      catalog.finalize
      report.as_logging_destination { Puppet::Transaction.new(catalog, report, Puppet::Graph::SequentialPrioritizer.new).evaluate }
    end
    statuses = report.resource_statuses.values
    { changed: statuses.select { |status| status.changed && !spared?(status) }.map(&:resource), failures: failures(report, statuses),
      catalog: @cached }
  end

  private

  def within(&block)
    Puppet.override(environments: @environments, current_environment: @environment) do
      Puppet.override({ loaders: Puppet::Pops::Loaders.new(@environment) }, &block)
    end
  end

  def compile
    node = Puppet::Node.new(NODE['certname'], environment: @environment)
    node.fact_merge(Puppet::Node::Facts.new(node.name, NODE['facts'].dup))
    trusted = Puppet::Context::TrustedInformation.new('local', node.name, {})
    node.trusted_data = trusted.to_h
    Puppet.override(trusted_information: trusted) { Puppet::Parser::Compiler.compile(node).filter(&:virtual?) }
  end

  # Without force, a purge reports on every run that it has removed a directory, which stays.
  def spared?(status)
    removed = status.events.all? { |event| event.property == 'ensure' && event.desired_value.to_s == 'absent' }
    status.resource_type == 'File' && status.file.nil? && removed && File.directory?(status.title)
  end

  def failures(report, statuses)
    logged = report.logs.map { |log| "#{log.source}: #{log.message}".scrub }
    logged.empty? ? statuses.select(&:failed).map(&:resource) : logged
  end

  def forget_earlier_runs
    Puppet::Util::Storage.clear
    %i[host ssh_authorized_key mailalias].each { |name| Puppet::Type.type(name).provider(name == :mailalias ? :aliases : :parsed).initvars }
  end
end

# Applies the repo for each line, which is a digest of it. An empty line ends this process.
def serve(line)
  compiled = {}
  until line.nil? || line == "\n"
    answer = begin
      compiled.shift if compiled.size > MAX_CATALOGS
      (compiled[line] ||= Code.new).apply
    rescue StandardError, ScriptError => e
      { failures: ["#{e.class}: #{e.message}".scrub] }
    end
    REPLIES.puts(JSON.generate(answer))
    line = $stdin.gets
  end
  REPLIES.puts('{}')
end

# Applying the first repo loads the compiler, and the facts that choose providers.
Puppet.settings.use(:main, :agent)
TYPES.each { |name| Puppet::Type.type(name).defaultprovider }
Code.new.apply
GC.enable
GC.start
$stdin.each_line do |line|
  Process.wait(fork do
    serve(line)
    exit!(0)
  end)
  exit(1) unless Process.last_status.success?
end
