# frozen_string_literal: true

require 'stringio'

# Puppet, templates and functions also read with Ruby's own File and Dir. These hooks map the server's paths and show the patch.
# Whatever gets past them is seen by the Watch.
module Repair
  def self.overlay_over(path)
    overlay if (path.is_a?(String) || path.is_a?(Pathname)) && path.to_s.start_with?('/') && !path.to_s.start_with?(Watch::OWN)
  end

  # Pathname asks FileTest.
  [File, FileTest].each do |tester|
    hook(tester.singleton_class) do
      # Ruby before 3.2 has the second name too.
      %i[exist? exists?].select { |name| tester.respond_to?(name) }.each do |name|
        define_method(name) do |path|
          overlay = Repair.overlay_over(path) or return super(path)
          overlay.exist?(path) { |here| overlay.on_disk?(here) { super(here) } }
        end
      end

      %i[file? readable?].each do |name|
        define_method(name) do |path|
          overlay = Repair.overlay_over(path) or return super(path)
          overlay.exist?(path) { |here| super(here) } && (overlay.holds?(path) || super(overlay.locate(path)))
        end
      end

      def directory?(path)
        here = Repair.overlay_over(path)&.locate(path) or return super
        Repair.overlay.implies_directory?(here) || (!Repair.overlay.holds?(here) && super(here))
      end
    end
  end

  hook(File.singleton_class) do
    ruby2_keywords def open(path, *rest, &block)
      reads = rest.none? { |mode| mode.is_a?(Integer) || mode.to_s.match?(/\A[wa]|\Ar\w?\+|mode/) }
      overlay = (Repair.overlay_over(path) if reads) or return super
      text = overlay.read(path) { |here| return super(here, *rest, &block) }
      block ? StringIO.open(text, &block) : StringIO.new(text)
    end
  end

  hook(IO.singleton_class) do
    ruby2_keywords def read(path, *rest)
      overlay = Repair.overlay_over(path) or return super
      overlay.read(path) { |here| super(here, *rest) }
    end

    ruby2_keywords def binread(path, *rest)
      overlay = Repair.overlay_over(path) or return super
      overlay.read(path, Encoding::BINARY) { |here| super(here, *rest) }
    end

    ruby2_keywords def readlines(path, *rest)
      overlay = Repair.overlay_over(path) or return super
      text = overlay.read(path) { |here| return super(here, *rest) }
      StringIO.new(text).readlines(*rest)
    end
  end

  hook(Dir.singleton_class) do
    %i[entries children exist?].each do |name|
      define_method(name) { |path, **options| super(Repair.overlay_over(path)&.locate(path) || path, **options) }
    end
  end
end
