# Tourist information for Millbrook, an invented town.

acts:
  "yes": [affirm]
  "no": [deny]
  bye: [ending]
  repeat: [repeat]
  hello: [greeting]

contexts: {welcome: welcome, ask: prompt, confirm: confirm, answer: answer_spot}

tasks:
  query_service:
    about: what I can do
    answer: I know about sights, buses, trains, roads, restaurants, hotels and the weather.
  query_spot:
    about: something to see
    answer: Many visitors enjoy the stone castle and the rose garden.
  query_introduction:
    about: a description
    slots: [spot]
    answer: The {spot} is {about}.
  query_opening:
    about: the opening hours
    slots: [spot]
    answer: The {spot} is open from {hours} every day.
  query_ticket:
    about: the price of a ticket
    slots: [spot]
    answer: A ticket for the {spot} costs {price}.
  query_address:
    about: the address
    slots: [spot]
    answer: The {spot} is at {address}.
  query_telephone:
    about: the telephone number
    slots: [spot]
    answer: The number of the {spot} is {phone}.
  query_walk:
    about: the way on foot
    slots: [spot]
    answer: To walk to the {spot}, follow the signs from the station.
  query_bus:
    about: a bus
    slots: [destination]
    answer: Buses for {destination} leave Market Square every twenty minutes.
  query_train:
    about: a train
    slots: [city]
    answer: Trains to {city} leave every hour from platform two.
  query_car:
    about: the way by car
    slots: [destination]
    answer: Take the ring road, and follow the signs for {destination}.
  query_restaurant:
    about: a restaurant
    answer: For a meal, try the Copper Kettle in Market Square.
  query_hotel:
    about: a hotel
    answer: The Station Hotel has rooms free.
  query_weather:
    about: the weather
    answer: The weather should be cloudy but dry.

slots:
  spot: {about: "the {value}", ask: "Which sight?"}
  city: {ask: "To which city?"}
  destination: {classes: [city, spot], ask: "Where to?"}

responses:
  welcome: Welcome to Millbrook tourist information. How can I help?
  ask_task: What would you like to know?
  confirm: Do you mean {about}?
  implicit: All right, {about}.
  sorry: Sorry, my mistake.
  again: Sorry, I did not catch that.
  off_topic: Sorry, I know only about Millbrook's sights, transport, restaurants, hotels and weather.
  no_match: I know nothing about {about}.
  anything_else: Anything else?
  bye: Enjoy your stay. Goodbye.

entities:
  - {spot: stone castle, hours: nine to five, price: twelve dollars, address: 1 Castle Hill, phone: 555-0101, about: a fortress above the town}
  - {spot: river museum, hours: ten to six, price: eight dollars, address: 14 Wharf Road, phone: 555-0102, about: a museum of boats and trade}
  - {spot: rose garden, hours: eight to eight, price: three dollars, address: 2 Park Lane, phone: 555-0103, about: a walled garden}
  - {spot: clock tower, hours: ten to four, price: five dollars, address: 1 Market Square, phone: 555-0104, about: the tallest building in town}
  - {spot: old harbor, hours: six to ten, price: two dollars, address: 30 Wharf Road, phone: 555-0105, about: a working fishing port}
  - {spot: modern art gallery, hours: eleven to seven, price: ten dollars, address: 8 King Street, phone: 555-0106, about: a gallery in a former mill}
  - {spot: silver lake park, hours: seven to nine, price: four dollars, address: 50 Lake Drive, phone: 555-0107, about: a park with boats for hire}
  - {spot: royal theater, hours: noon to ten, price: twenty dollars, address: 21 King Street, phone: 555-0108, about: our oldest playhouse}
  - {spot: science museum, hours: nine to six, price: nine dollars, address: 5 College Road, phone: 555-0109, about: a hands-on museum}
  - {spot: zoo, hours: nine to five, price: fifteen dollars, address: 70 Forest Road, phone: 555-0110, about: home to ninety species}
  - {spot: cathedral, hours: eight to six, price: two dollars, address: 3 Church Street, phone: 555-0111, about: known for its stained glass}
  - {spot: lighthouse, hours: ten to five, price: six dollars, address: 1 Cliff Walk, phone: 555-0112, about: still in use after two centuries}
