# frozen_string_literal: true

# A small Sinatra shop. Only one method compresses, only one hashes, and only one sleeps.
require 'json'
require 'openssl'
require 'sinatra/base'
require 'zlib'

# Its routes are those of the other shops.
class Shop < Sinatra::Base
  ITEMS = Array.new(300) { |id| { id: id + 1, name: "#{%w[Red Oak Tall][id % 3]} #{%w[Desk Lamp][id % 2]} #{id}" } }

  def compress(text) = Zlib.deflate(text)
  def sign(text) = OpenSSL::HMAC.hexdigest('SHA512', 'key', text * 500)
  def charge = sleep(0.002)

  get '/items/:id' do
    erb '<h1><%= item[:name] %></h1>', locals: { item: ITEMS[params[:id].to_i - 1] }
  end

  get '/search' do
    compress(ITEMS.select { |item| item[:name].include?(params[:q]) }.sort_by { |item| item[:name] }.to_json)
  end

  post '/orders' do
    charge
    sign(JSON.parse(request.body.read).to_json)
  end
end

run Shop
