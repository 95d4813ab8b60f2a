# frozen_string_literal: true

module Koine
  class Program
    # The variables that Ruby reads only as it starts.
    module StartupVariables
      # A job may add these, but what the template's have done cannot be undone.
      ADDITIVE = %w[RUBYOPT RUBYLIB].freeze
      FIXED = /\ARUBY_(?:GC_|THREAD_|FIBER_|SHARED_FIBER_|MAX_CPU|YJIT_|IO_BUFFER_|TCP_NO_FAST_FALLBACK)/
      NEVER = /\ARUBY(?:_(?:MN_THREADS|THREAD_TIMESLICE|THREAD_MACHINE_STACK_SIZE|ZJIT_ENABLE|BOX|FREE_AT_EXIT|
               CRASH_REPORT|ON_BUG|DEBUG)|GEMS_GEMDEPS)\z/x
      TEMPLATES = ENV.to_h.select { |name, value| name.b.start_with?('RUBY') && !value.empty? }.freeze

      class << self
        def check
          (ENV.keys.select { it.b.start_with?('RUBY') } | TEMPLATES.keys).each do |name|
            given = value(name)
            raise Declined, "a running Ruby cannot honour #{name}" if given && NEVER.match?(name.b)
            next if given == TEMPLATES[name]&.b
            next unless FIXED.match?(name.b) || (ADDITIVE.include?(name) && TEMPLATES.key?(name))

            raise Declined, "the template was started with another #{name}"
          end
        end

        def options
          words = value('RUBYOPT').to_s.split
          words[0] = "-#{words[0].delete_prefix('-')}" unless words.empty?
          Options.new(words).tap do |options|
            next if options.rest.empty? && options.lines.empty? && options.directory.nil?

            raise Declined, 'RUBYOPT holds more than the flags that it may'
          end
        end

        def folders = value('RUBYLIB').to_s.split(':').reject(&:empty?)

        # A child's environment may add to the template's load path.
        def add_folders
          @added = folders.map { Program.text(it) } - $LOAD_PATH
          $LOAD_PATH.unshift(*@added)
        end

        # Those that are on the load path already.
        def present_folders
          by_variable = { 'RUBYOPT' => options.folders, 'RUBYLIB' => folders }
          by_variable.slice(*TEMPLATES.keys).values.flatten.map { Program.text(it) } + @added
        end

        def value(name) = ENV[name]&.then { it.b unless it.empty? }
      end
    end
  end
end
