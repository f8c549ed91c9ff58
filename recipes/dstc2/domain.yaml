# Restaurants, on DSTC2's ontology. The restaurants themselves are invented.

acts:
  "yes": [affirm]
  "no": [negate, deny]
  bye: [bye, thankyou]
  repeat: [repeat]
  hello: [hello]
  more: [reqalts, reqmore]

contexts: {welcome: welcomemsg, ask: request, confirm: expl-conf, answer: inform+offer}

tasks:
  find:
    about: a restaurant
    slots: [food, area, pricerange]
    answer: Try {name}. It serves {food} food in the {area}, and its prices are {pricerange}.

slots:
  food: {about: "{value} food", ask: "What kind of food would you like?"}
  area: {about: "{value} part of town", ask: "In which part of town?"}
  pricerange: {about: "{value} prices", ask: "Cheap, moderate or expensive?"}

any_value: dontcare

questions:
  phone: The number of {name} is {phone}.
  addr: You will find {name} at {addr}.
  postcode: The postcode of {name} is {postcode}.
  food: They serve {food} food.
  area: It is in the {area}.
  pricerange: Its prices are {pricerange}.
  name: It is called {name}.

responses:
  welcome: Hello. I can find you a restaurant by its food, area and prices. What would you like?
  ask_task: What kind of restaurant would you like?
  confirm: Did you say {about}?
  implicit: All right, {about}.
  sorry: Sorry, my mistake.
  again: Sorry, I did not catch that.
  off_topic: Sorry, I know only about restaurants.
  no_match: "I know of no restaurant with {about}. What would you change?"
  anything_else: Anything else?
  bye: Enjoy your meal. Goodbye.

entities:
  - {name: the silver lantern, food: indian, area: centre, pricerange: cheap, phone: 555-0120, addr: 68 Park Road, postcode: MB1 1AA}
  - {name: the little lantern, food: chinese, area: north, pricerange: moderate, phone: 555-0121, addr: 57 Station Road, postcode: MB2 2AA}
  - {name: the amber lantern, food: italian, area: south, pricerange: expensive, phone: 555-0122, addr: 71 Park Road, postcode: MB3 3AA}
  - {name: the quiet lantern, food: indian, area: east, pricerange: moderate, phone: 555-0123, addr: 45 Park Road, postcode: MB4 4AA}
  - {name: the green orchard, food: chinese, area: west, pricerange: expensive, phone: 555-0124, addr: 87 Park Road, postcode: MB5 5AA}
  - {name: the old orchard, food: italian, area: centre, pricerange: cheap, phone: 555-0125, addr: 59 Bridge Road, postcode: MB1 6AA}
  - {name: the little orchard, food: indian, area: north, pricerange: expensive, phone: 555-0126, addr: 3 Station Road, postcode: MB2 7AA}
  - {name: the green crane, food: chinese, area: south, pricerange: cheap, phone: 555-0127, addr: 72 Mill Road, postcode: MB3 8AA}
  - {name: the silver crane, food: italian, area: east, pricerange: moderate, phone: 555-0128, addr: 24 Bridge Road, postcode: MB4 9AA}
  - {name: the copper lantern, food: indian, area: west, pricerange: cheap, phone: 555-0129, addr: 16 Bridge Road, postcode: MB5 1AA}
  - {name: the copper orchard, food: chinese, area: centre, pricerange: moderate, phone: 555-0130, addr: 65 Station Road, postcode: MB1 2AA}
  - {name: the green lantern, food: italian, area: north, pricerange: expensive, phone: 555-0131, addr: 65 Park Road, postcode: MB2 3AA}
  - {name: the blue crane, food: thai, area: south, pricerange: moderate, phone: 555-0132, addr: 39 Bridge Road, postcode: MB3 4AA}
  - {name: the amber crane, food: european, area: east, pricerange: expensive, phone: 555-0133, addr: 76 Station Road, postcode: MB4 5AA}
  - {name: the copper crane, food: vietnamese, area: west, pricerange: cheap, phone: 555-0134, addr: 65 Station Road, postcode: MB5 6AA}
  - {name: the silver bell, food: spanish, area: centre, pricerange: expensive, phone: 555-0135, addr: 76 Mill Road, postcode: MB1 7AA}
  - {name: the silver orchard, food: french, area: north, pricerange: cheap, phone: 555-0136, addr: 62 Park Road, postcode: MB2 8AA}
  - {name: the quiet crane, food: gastropub, area: south, pricerange: moderate, phone: 555-0137, addr: 52 Station Road, postcode: MB3 9AA}
  - {name: the little crane, food: thai, area: east, pricerange: cheap, phone: 555-0138, addr: 86 Park Road, postcode: MB4 1AA}
  - {name: the golden crane, food: european, area: west, pricerange: moderate, phone: 555-0139, addr: 47 Castle Road, postcode: MB5 2AA}
  - {name: the old lantern, food: vietnamese, area: centre, pricerange: expensive, phone: 555-0140, addr: 90 Bridge Road, postcode: MB1 3AA}
  - {name: the amber bell, food: spanish, area: north, pricerange: moderate, phone: 555-0141, addr: 12 Station Road, postcode: MB2 4AA}
  - {name: the quiet bell, food: french, area: south, pricerange: expensive, phone: 555-0142, addr: 85 Castle Road, postcode: MB3 5AA}
  - {name: the amber orchard, food: gastropub, area: east, pricerange: cheap, phone: 555-0143, addr: 14 Park Road, postcode: MB4 6AA}
  - {name: the blue lantern, food: portuguese, area: west, pricerange: expensive, phone: 555-0144, addr: 67 Station Road, postcode: MB5 7AA}
  - {name: the old crane, food: korean, area: centre, pricerange: cheap, phone: 555-0145, addr: 48 Station Road, postcode: MB1 8AA}
  - {name: the golden bell, food: turkish, area: north, pricerange: moderate, phone: 555-0146, addr: 4 Station Road, postcode: MB2 9AA}
  - {name: the little bell, food: british, area: south, pricerange: cheap, phone: 555-0147, addr: 6 Bridge Road, postcode: MB3 1AA}
  - {name: the golden orchard, food: seafood, area: east, pricerange: moderate, phone: 555-0148, addr: 79 Castle Road, postcode: MB4 2AA}
  - {name: the golden lantern, food: japanese, area: west, pricerange: expensive, phone: 555-0149, addr: 75 Station Road, postcode: MB5 3AA}
  - {name: the old bell, food: mexican, area: centre, pricerange: moderate, phone: 555-0150, addr: 83 Park Road, postcode: MB1 4AA}
  - {name: the quiet orchard, food: international, area: north, pricerange: expensive, phone: 555-0151, addr: 22 Castle Road, postcode: MB2 5AA}
  - {name: the blue orchard, food: lebanese, area: south, pricerange: cheap, phone: 555-0152, addr: 30 Mill Road, postcode: MB3 6AA}
  - {name: the green bell, food: mediterranean, area: east, pricerange: expensive, phone: 555-0153, addr: 26 Castle Road, postcode: MB4 7AA}
  - {name: the blue bell, food: asian oriental, area: west, pricerange: cheap, phone: 555-0154, addr: 71 Park Road, postcode: MB5 8AA}
  - {name: the copper bell, food: north american, area: centre, pricerange: moderate, phone: 555-0155, addr: 52 Castle Road, postcode: MB1 9AA}
