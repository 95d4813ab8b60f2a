# frozen_string_literal: true

# The Ruby half of the engine. C++ has defined Koine::Native before this loads.
module Koine
  # What a look-up gives where there is nothing, since nil is a value.
  MISSING = Object.new.freeze
  GLUE_FOLDER = "#{__dir__}/".freeze

  # Runs once the glue has loaded. Each of `paths` holds installed gems, or Ruby files.
  def self.boot(paths)
    require 'rubygems'
    gem_homes, folders = paths.partition { |path| File.directory?(File.join(path, 'specifications')) }
    Gem.use_paths(Gem.dir, *gem_homes, *Gem.path) unless gem_homes.empty?
    $LOAD_PATH.unshift(*folders)
    $LOADED_FEATURES << 'koine.rb'
    Object.include(BareNames)
    Object.extend(Declarations::Arrivals)
    Module.prepend(BareConstants)
    [Streams, Threads, Lifetime, Signals, Children, Serializers, DisplayText].each(&:install)
  end
end

%w[
  reflection display_text errors api iteration hooks relay
  owners/object_owner owners/container_owners owners/operators
  proxies/proxy proxies/list proxies/map
  scope/top_level scope/declarations scope/loans scope/names scope/completion scope/dissolution
  scope/repeats scope/scope scope/serializers
  process/streams process/threads process/lifetime process/signals process/children
].each { |part| require_relative part }
