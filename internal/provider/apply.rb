# frozen_string_literal: true

# Applies the catalogs of a plan in turn, inside a box, and writes down what became of each resource.
require 'puppet'

plan = JSON.parse(File.read(ARGV[0]), max_nesting: false)
start_puppet(plan['modules'])
Puppet::Util::Log.newdestination(:console)

def statuses(report)
  report.resource_statuses.values.map do |status|
    { ref: status.resource, changed: status.changed || status.restarted, skipped: status.skipped, failure: failure_of(status) }
  end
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
plan['runs'].each { |resources| step { { statuses: statuses(apply(resources)) } } }
step { { probes: plan['probes'].to_h { |ref| [ref, probe(ref)] } } }
