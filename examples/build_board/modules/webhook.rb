# frozen_string_literal: true

require 'openssl'
require 'securerandom'

# Whether the body was signed with the board's secret, as GitHub and Gitea sign theirs.
def _signed?(request)
  wanted = "sha256=#{OpenSSL::HMAC.hexdigest('SHA256', shared[:webhook_secret], request['body'])}"
  OpenSSL.secure_compare(wanted, request['headers']['x-hub-signature-256'].to_s)
end

def on_start
  shared[:webhook_secret] ||= SecureRandom.hex(20)
  koine.route('POST /hooks/{job}', public: true) do |request|
    job = request['params']['job']
    next koine.response('The signature is wrong.', status: 401) unless _signed?(request)
    next koine.response('There is no such job.', status: 404) unless shared[:commands].key?(job)

    shared.runner.start(job)
    koine.response('Queued.', status: 202)
  end
end
