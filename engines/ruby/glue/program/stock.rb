# frozen_string_literal: true

module Koine
  class Program
    # Makes this process behave as the `ruby` command's does.
    module Stock
      # What Ruby loads for its own command, after RubyGems.
      PRELUDE = %w[bundled_gems error_highlight did_you_mean syntax_suggest/core_ext].freeze

      module ThreadListing
        def list = super.reject { Native.daemon_thread?(it) && it != Thread.main }
      end

      module MainShortcuts
        private

        def shared = koine.shared
      end

      class << self
        def load_prelude = PRELUDE.each { require it }

        def restore(scope)
          quietly do
            Unseen.withdraw(except: [Unseen::Listing, Children::Leaving], keeping: [:koine])
            DisplayText.uninstall
          end
          scope.deafen
          Streams.uninstall
          [Thread.singleton_class, ThreadGroup].each { Unseen.before(it, ThreadListing) }
          Unseen.behind(scope.main.singleton_class, MainShortcuts)
          Signals::RAISED.each { trap(it, 'IGNORE') if trap(it, 'DEFAULT') == 'IGNORE' }
        end

        def quietly
          verbose = $VERBOSE
          $VERBOSE = nil
          yield
        ensure
          $VERBOSE = verbose
        end
      end
    end
  end
end
