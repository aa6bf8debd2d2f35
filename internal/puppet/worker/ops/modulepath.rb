# frozen_string_literal: true

module Repair
  OPS['modulepath'] = ->(request) { Compilation.new(request).within { |compilation| compilation.environment.modulepath } }
end
