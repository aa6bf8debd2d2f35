# frozen_string_literal: true

# Answers questions on a scratch machine, each in a fork of this warm process. It observes, and decides nothing.
require 'find'
require 'fileutils'
require 'socket'

REQUESTS = $stdin.dup
REPLIES = $stdout.dup.tap { |io| io.sync = true }
$stdin.reopen(File::NULL)
$stdout.reopen($stderr)
LISTENERS = UNIXSocket.for_fd(3).tap { |socket| socket.close_on_exec = true }
SETUP = JSON.parse(REQUESTS.gets, max_nesting: false)

# Stands in for Facter with the node's facts, so that no provider goes by this machine's.
module Facter
  LEGACY = { 'operatingsystem' => 'os.name', 'osfamily' => 'os.family', 'operatingsystemrelease' => 'os.release.full',
             'operatingsystemmajrelease' => 'os.release.major' }.freeze
  Fact = Struct.new(:value)

  class << self
    def value(name)
      path = SETUP['facts'].key?(name.to_s) ? [name.to_s] : LEGACY.fetch(name.to_s, name.to_s).split('.')
      path.reduce(SETUP['facts']) { |found, key| found[key] if found.is_a?(Hash) } || ('' if %w[os networking].include?(path.first))
    end

    def [](name)
      Fact.new(value(name))
    end
    alias fact []

    %i[add trace debugging clear reset search search_external loadfacts].each { |name| define_method(name) { |*| nil } }
  end
end
$LOADED_FEATURES << 'facter.rb'
File.write('/etc/passwd', "root:x:0:0::/root:/bin/sh\n") # Puppet does not load without it.
require 'puppet'
Puppet.runtime[:facter] = Facter
ENV['TMPDIR'] = FileUtils.mkdir_p("#{SETUP['own']}/tmp").first
directories = %w[confdir codedir vardir publicdir rundir logdir].map { |name| "--#{name}=#{ENV.fetch('TMPDIR')}" }
start_puppet(["#{SETUP['own']}/modules"], '--certname=scratch', *directories)
Puppet::Util::Log.close_all
require 'puppet/util/filetype'
Puppet::Util::FileType::FileTypeFlat.define_method(:backup) { nil }

WRITABLE = ['/', '/usr/local'].map { |path| File.stat(path) }.map(&:dev).uniq - [File.stat('/usr').dev]

def snapshot
  Find.find('/', '/usr/local').with_object({}) do |path, paths|
    stat = File.lstat(path)
    Find.prune unless WRITABLE.include?(stat.dev)
    bytes = (stat.symlink? && File.readlink(path)) || (stat.file? && File.binread(path)) || ''
    paths[path] = { 'kind' => stat.ftype, 'mode' => stat.mode & 0o7777, 'bytes' => [bytes].pack('m0') }
  end
end

def put(path, entry)
  FileUtils.mkdir_p(entry['kind'] == 'directory' ? path : File.dirname(path))
  bytes = entry['bytes'].to_s.unpack1('m')
  return File.symlink(bytes, path) if entry['kind'] == 'link'

  File.binwrite(path, bytes) if entry['kind'] == 'file'
  File.chmod(entry['mode'], path)
end

def restore(wanted, now = snapshot)
  now.each do |path, entry|
    FileUtils.rm_rf(path) if entry != wanted[path] && [entry, wanted[path]].any? { |e| e&.fetch('kind') != 'directory' }
  end
  wanted.each { |path, entry| put(path, entry) if entry != now[path] }
end

def plain(value)
  value.is_a?(Array) ? value.map { |item| plain(item) } : value.to_s.scrub
end

def found(statuses)
  events = statuses.flat_map(&:events).select { |event| event.property && event.status != 'noop' }
  events.to_h { |event| [event.property, plain(event.previous_value)] }
end

def outcome(resources)
  report = apply(resources)
  statuses = report.resource_statuses.values
  error, warning = %i[err warning].map { |level| report.logs.find { |log| log.level == level }&.message&.scrub }
  { failure: error || statuses.map { |status| failure_of(status) }.max, warning: warning, out_of_sync: statuses.any?(&:changed),
    failed: statuses.select(&:failed).map(&:resource), changed: statuses.select(&:changed).map(&:resource), found: found(statuses) }
rescue StandardError, ScriptError => e
  { failure: e.message.scrub }
end

def mentioned(type)
  sources = $LOADED_FEATURES.grep(%r{/puppet/(type/#{Regexp.escape(type)}\.rb|provider/#{Regexp.escape(type)}/)})
  sources.flat_map { |file| File.read(file).scrub.scan(%r{['"](/[\w./-]+)}).flatten }.uniq
end

# From here on, the other end of the socket is told of each path that this process or a child of it looks for.
def watch
  filter = SETUP['filter'].unpack1('m')
  program = [filter.bytesize / 8, filter].pack('S@8P')
  listener = syscall(*SETUP['seccomp'], [program].pack('P').unpack1('J'))
  LISTENERS.send_io(listener)
  syscall(SETUP['close'], listener)
end

def answer(question)
  question['paths'].each { |path, entry| put(path, entry) }
  start = snapshot
  Process.setrlimit(:FSIZE, 64 << 20)
  watch unless question['unwatched']
  question['steps'].each do |resources|
    File.exist?(SETUP['begin'])
    answer = outcome(resources)
    File.exist?(SETUP['end'])
    now = snapshot
    answer[:written] = (start.keys | now.keys).reject { |path| start[path] == now[path] }.to_h { |path| [path, now[path] || {}] }
    answer[:mentioned] = mentioned(resources.first['type'].downcase) unless answer[:failure].to_s.empty?
    REPLIES.puts(JSON.generate(answer: answer))
    break if question['until_write'] && answer[:written].any?

    restore(start, now)
  end
end

# Puppet loads what serves and copies files only when it first does so.
def copy_a_tree
  from, to = %w[from to].map { |name| "#{ENV.fetch('TMPDIR')}/#{name}" }
  put("#{from}/file", 'kind' => 'file', 'mode' => 0o644)
  apply([{ 'type' => 'File', 'title' => to, 'parameters' => { 'source' => from, 'recurse' => true, 'backup' => false } }])
end

# A type is loaded once, here, with the libraries that its providers need and the types that it requires by itself.
def load_type(name)
  Puppet::Type.type(name)&.eachautorequire { |other, _| Puppet::Type.type(other) }
  # After Puppet has loaded a file, the next `require` resolves every loaded file anew.
  (@loaded ||= {})[name] ||= [Puppet::Type.type(name)&.suitableprovider, name == 'file' && copy_a_tree, require('json')]
rescue StandardError, ScriptError
  nil # The step meets the error again.
end

apply([{ 'type' => 'Notify', 'title' => 'warm', 'parameters' => {} }])
EMPTY = snapshot
REPLIES.puts(JSON.generate(done: true))
REQUESTS.each_line.with_index do |line, count|
  question = JSON.parse(line, max_nesting: false)
  question['steps'].flatten.each do |given|
    load_type(given['type'].downcase)
    %w[user group].each { |name| load_type(name) } if given['parameters'].keys.intersection(%w[user owner group]).any?
  end
  # A collection in a fork would copy the whole heap.
  (GC.enable && GC.start) || GC.disable if (count % 64).zero?
  Process.wait(fork do
    answer(question)
  ensure
    exit!
  end)
  Process.kill(:KILL, -1) rescue nil # rubocop:disable Style/RescueModifier -- whatever a provider left running, if anything
  restore(EMPTY)
  REPLIES.puts(JSON.generate(done: true))
end
