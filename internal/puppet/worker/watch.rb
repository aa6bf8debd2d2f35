# frozen_string_literal: true

module Repair
  # Has the kernel show the Go side each path that this process and its children use, by whatever means.
  module Watch
    # Starts a path that the overlay uses on Puppet's behalf. The overlay accounts for those, so the Go side passes them over.
    OWN = '/./././.'
    NO_NEW_PRIVILEGES = 38
    SET_FILTER = 1
    NEW_LISTENER = 8
    WAIT_KILLABLE = 32

    # The numbers of prctl and seccomp, and the filter in hexadecimal.
    @prctl, @seccomp, @filter = ENV.delete('REPAIR_WATCH')&.split
    @socket = UNIXSocket.for_fd(3).tap { |socket| socket.close_on_exec = true } if @filter

    class << self
      # Loading Puppet takes many thousands of calls, so the watch starts with the first look at the user's code.
      def start
        return unless @filter

        listener = install([@filter].pack('H*')) or return
        @socket.send_io(listener)
        IO.for_fd(listener).close
      ensure
        @filter = nil
      end

      # Yields the path in the overlay's own spelling.
      def own(path)
        yield OWN + path.to_s
      rescue SystemCallError => e
        raise e.exception(e.message.sub(OWN, ''))
      end

      # The Go side sees a look at this path in its place among the others.
      def tell(event)
        File.exist?("#{OWN}/event: #{event}")
      end

      # A provider runs programs as it is loaded, to see whether it suits. Those are not the code's.
      def loading
        outer = @loading
        @loading = true
        tell('loading')
        yield
      ensure
        @loading = outer
        tell('loaded')
      end

      def loading?
        @loading
      end

      private

      def install(filter)
        syscall(@prctl.to_i, NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        program = [filter.bytesize / 8, filter].pack('Sx6P')
        address = [program].pack('P').unpack1('J')
        begin
          syscall(@seccomp.to_i, SET_FILTER, NEW_LISTENER | WAIT_KILLABLE, address)
        rescue Errno::EINVAL
          syscall(@seccomp.to_i, SET_FILTER, NEW_LISTENER, address)
        end
      rescue SystemCallError, NotImplementedError
        nil
      end
    end
  end
end
