# frozen_string_literal: true

require 'ipaddr'
require 'resolv'
require 'timeout'

module Repair
  # Host names that only the site's DNS knows get addresses from the ranges for tests and documents.
  module Names
    PATIENCE = 3

    class << self
      # Set while a graph is built. The agent would resolve those names, and the graph does not depend on their addresses.
      attr_accessor :as_agent

      # Whether a name is to get a made-up address, after the block has found no real one.
      def made_up?(name)
        return true if as_agent
        return false if yield

        name = name.to_s.chomp('.')
        Repair.overlay.looks&.hosts&.push(name)
        Repair.stand_ins.lent?('host', name)
      end

      # One silent server would otherwise cost over a minute for each name, in each compile.
      def ask(*key, &query)
        CACHE.fetch(:dns, *key) do
          @silent ? [] : Timeout.timeout(PATIENCE, &query)
        rescue Timeout::Error
          @silent = true
          []
        rescue Resolv::ResolvError, SystemCallError, SocketError
          []
        end
      end

      def address(name, version = 4)
        number = Digest::SHA256.hexdigest("#{name.to_s.chomp('.')} #{Repair.stand_ins.varied?}")[0, 4].hex
        (IPAddr.new(version == 6 ? '2001:db8::' : '198.18.0.0') | number).to_s
      end

      def records(name, type)
        case type.name.split('::').last
        when 'A' then [type.new(address(name))]
        when 'AAAA' then [type.new(address(name, 6))]
        when 'PTR', 'CNAME' then [type.new(Resolv::DNS::Name.create("host-#{address(name).tr('.', '-')}.invalid."))]
        else []
        end
      end
    end
  end

  hook(Resolv::DNS) do
    def each_resource(name, type, &block)
      return super unless Repair.compilation

      found = nil
      made_up = Names.made_up?(name) do
        found = Names.ask(name.to_s, type) { [].tap { |records| super(name, type) { |record| records << record } } }
        found.any?
      end
      (made_up ? Names.records(name, type) : found).each(&block)
    end

    # Ruby asks for no IPv6 address on a machine that has none itself.
    def use_ipv6?
      true
    end
  end

  { Addrinfo => :getaddrinfo, Socket => :getaddrinfo, IPSocket => :getaddress }.each do |resolver, method|
    hook(resolver.singleton_class) do
      define_method(method) do |name, *rest, **options|
        return super(name, *rest, **options) unless Repair.compilation && name.to_s.match?(/\A[^:]*[a-z][^:]*\z/i)

        made_up = Names.made_up?(name) { Names.ask(method, name, rest) { [super(name, *rest, **options)] }.any? }
        version = [Socket::AF_INET6, :INET6].include?(rest[1]) ? 6 : 4
        super(made_up ? Names.address(name, version) : name, *rest, **options)
      end
    end
  end
end
