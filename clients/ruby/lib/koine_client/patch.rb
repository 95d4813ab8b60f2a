# frozen_string_literal: true

module KoineClient
  # Applies the JSON Patches that the daemon sends.
  module Patch
    # A new document that shares its unchanged parts with the old one, which is left as it was.
    def self.apply(document, steps)
      holder = { "" => document }
      # Each container is copied once, however many steps touch it.
      copies = Set.new.compare_by_identity
      steps.each do |step|
        *way, last = "", *step["path"].split("/", -1).drop(1).map { _1.gsub("~1", "/").gsub("~0", "~") }
        parent = way.reduce(holder) do |container, name|
          key = key_in(container, name)
          copies << (container[key] = container[key].dup) unless copies.include?(container[key])
          container[key]
        end
        edit(parent, key_in(parent, last), step)
      end
      holder[""]
    end

    def self.key_in(container, name)
      return name unless container.is_a?(Array)

      name == "-" ? container.size : Integer(name, 10)
    end

    def self.edit(container, key, step)
      case [step["op"], container]
      in ["add", Array] then container.insert(key, step["value"])
      in ["remove", Array] then container.delete_at(key)
      in ["remove", Hash] then container.delete(key)
      else container[key] = step["value"]
      end
    end
    private_class_method :key_in, :edit
  end
end
