# frozen_string_literal: true

module Koine
  # Where RubyGems looks.
  module Gems
    VARIABLES = %w[GEM_HOME GEM_PATH GEM_SPEC_CACHE GEM_VENDOR HOME XDG_DATA_HOME XDG_CACHE_HOME].freeze
    # RubyGems keeps these folders of the user's even through `clear_paths`.
    REMEMBERED = %i[@data_home @cache_home @config_home @state_home @config_file @state_file].freeze

    class << self
      # Each of `paths` holds installed gems, or Ruby files.
      def start(paths)
        require 'rubygems'
        @homes, @folders = paths.partition { |path| File.directory?(File.join(path, 'specifications')) }
        @environment = ENV.values_at(*VARIABLES)
        add_homes
        $LOAD_PATH.unshift(*@folders)
      end

      def moved? = @environment != ENV.values_at(*VARIABLES)

      def follow_environment
        return unless moved?

        REMEMBERED.each { Gem.instance_variable_set(it, nil) }
        Gem.clear_paths
        add_homes
      end

      # What RubyGems has read, and the folders where a newcomer could take a loaded library's place.
      def files = @folders + Gem.path.map { File.join(it, 'gems') } + Gem.loaded_specs.values.filter_map(&:loaded_from)

      private

      def add_homes = (Gem.use_paths(Gem.dir, *@homes, *Gem.path) unless @homes.empty?)
    end
  end
end
