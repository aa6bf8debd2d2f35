# frozen_string_literal: true

require 'stringio'

# Templates and functions also read the repo with Ruby's own File, as loadyaml does. They have to be noted, and to see the patch.
module Repair
  def self.overlay_over(path)
    overlay if (path.is_a?(String) || path.is_a?(Pathname)) && overlay&.covers?(path.to_s)
  end

  hook(File.singleton_class) do
    %i[exist? file?].each do |name|
      define_method(name) do |path|
        overlay = Repair.overlay_over(path) or return super(path)
        name == :exist? || overlay.holds?(path) ? overlay.exist?(path) { super(path) } : super(overlay.note(path))
      end
    end

    ruby2_keywords def open(*args, &block)
      text = Repair.overlay_over(args.first)&.read(args.first) { nil } or return super
      block ? StringIO.open(text, &block) : StringIO.new(text)
    end
  end

  hook(IO.singleton_class) do
    ruby2_keywords def read(*args)
      Repair.overlay_over(args.first)&.read(args.first) { nil } || super
    end

    ruby2_keywords def binread(*args)
      Repair.overlay_over(args.first)&.read(args.first, Encoding::BINARY) { nil } || super
    end

    ruby2_keywords def readlines(*args)
      text = Repair.overlay_over(args.first)&.read(args.first) { nil } or return super
      StringIO.new(text).readlines(*args.drop(1))
    end
  end
end
