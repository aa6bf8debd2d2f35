# frozen_string_literal: true

module Repair
  # Finds the file on this machine that a path of the server's stands for. Within the repo, links are followed.
  class Paths
    ENVIRONMENTS = %w[/etc/puppet/code/environments /etc/puppetlabs/code/environments].freeze

    def initialize(code, environment)
      @root = code['dir']
      @checkout = code['checkout'] || @root
      @mapped = (code['paths'] || []).map { |pair| [pair['server'], File.expand_path(pair['local'], @root)] }
      @mapped.sort_by! { |server, _| -server.size }
      @deployed = [*code['deployed_at'], *ENVIRONMENTS.map { |directory| "#{directory}/#{environment}" }]
      @located = {}
      @real = { '/' => '/' }
    end

    def locate(path)
      @located[path] ||= begin
        here = mapped(File.expand_path(path))
        resolved = real(here)
        inside = below(resolved, @root) || below(resolved, @checkout)
        inside ? @root + inside : here
      end
    end

    private

    # What follows the directory in the path, or nil.
    def below(path, directory)
      path[directory.size..] if path.start_with?(directory) && [nil, '/'].include?(path[directory.size])
    end

    def mapped(path)
      return path if below(path, @root)

      server, local = @mapped.find { |directory, _| below(path, directory) }
      return local + below(path, server) if server

      # The deployed code may have neighbours that are no part of the repo.
      rest = @deployed.filter_map { |directory| below(path, directory) }.first
      rest && entries.include?(rest.split('/')[1]) ? @root + rest : path
    end

    def entries
      @entries ||= Dir.open(Watch::OWN + @root, &:children)
    end

    # The path need not exist.
    def real(path)
      @real[path] ||= begin
        joined = File.join(real(File.dirname(path)), File.basename(path))
        File.symlink?(Watch::OWN + joined) ? File.realpath(joined) : joined
      rescue SystemCallError
        joined
      end
    end
  end
end
