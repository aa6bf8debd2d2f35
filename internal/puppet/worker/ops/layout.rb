# frozen_string_literal: true

# Where an environment keeps its modules.
Repair::OPS['layout'] = lambda do |request|
  Repair::Compilation.new(request).within do |compilation|
    { modules: compilation.environment.modules.to_h { |found| [found.name, compilation.overlay.relative(found.path)] } }
  end
end
