# frozen_string_literal: true

module Repair
  # The trace of a finished compile, kept until it is known which resources it is wanted for.
  KeptTrace = Struct.new(:compilation, :compiler, :trace, :catalog)

  OPS['provenance'] = lambda do |request|
    kept = Repair.kept_trace
    Repair.kept_trace = nil
    kept.compilation.within do
      kept.compiler.with_context_overrides { Provenance.new(kept.trace, kept.catalog).export(request['trace']) }
    end
  end
end
